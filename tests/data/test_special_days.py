import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

from fbmpy.data.columns import special_days

DATES = pd.date_range("2010-01-01", "2017-12-31")
DAYS = DATES.to_numpy().astype("M8[D]").astype(float)
NOISE = np.random.default_rng(0).normal(size=len(DAYS))
HOLIDAYS = {
    "4 Jul": (DATES.month == 7) & (DATES.day == 4),
    "last Monday of May": (DATES.month == 5) & (DATES.day > 24) & (DATES.day_of_week == 0),
    "1st Monday of Sep": (DATES.month == 9) & (DATES.day < 8) & (DATES.day_of_week == 0),
    "Easter -2": np.array([(each.date() - easter(each.year)).days == -2 for each in DATES]),
    "the last day of a month": DATES.is_month_end,
}


def test_easter_is_the_churches():
    years = np.arange(1600, 2400)
    assert special_days._easter(years).tolist() == [*map(easter, years.tolist())]


@pytest.mark.parametrize("name", HOLIDAYS)
def test_a_holiday_is_found_beside_a_trend_and_a_weekly_cycle(name):
    signal = NOISE + DAYS / 100 + 3 * (DATES.day_of_week > 4) - 8 * HOLIDAYS[name]
    found = special_days.find(DAYS, signal)
    assert [*map(special_days.name, found)][:1] == [name]
    shifts = special_days.shifts(DAYS, [*found], [*found.values()])
    np.testing.assert_array_equal(shifts == -1, HOLIDAYS[name])


def test_noise_seldom_has_special_days():
    series = np.random.default_rng(1).standard_t(3, size=(40, len(DAYS)))
    assert sum(bool(special_days.find(DAYS, each)) for each in series) <= 3
