import numpy as np
import pytest

from fbmpy.data.columns.date import Date, choose_cycles

FIRSTS = np.arange("2010-01", "2022-01", dtype="M8[M]").astype("M8[D]")
ENDS = FIRSTS - np.timedelta64(1, "D")
LAST_WORKING_DAYS = np.busday_offset(ENDS, 0, roll="backward")


def test_cycles_are_those_that_the_dates_cover():
    start = np.datetime64("2024-02-29").astype(float)  # a Thursday, and day 59 from 0
    assert choose_cycles(start + np.arange(70.0)) == ("weekday",)
    assert choose_cycles(start + 7 * np.arange(200.0)) == ("season",)
    assert choose_cycles(start + np.arange(100.0) / 24) == ("hour",)
    assert choose_cycles(np.arange(24.0) / 24) == ("hour",)
    inputs = Date("d", cycles=("season", "weekday", "hour")).encode_filled(
        np.array([start + 0.25])
    )[0]
    angle = 2 * np.pi * 59 / 365.25
    waves = np.sin(angle), np.cos(angle), np.sin(2 * angle) / 2
    assert inputs[1:4] == pytest.approx(waves, abs=1e-4)
    assert inputs[17:].tolist() == [0, 0, 0, 1, 0, 0, 0, 6, 1, 0]


@pytest.mark.parametrize(
    "monthly",
    [
        FIRSTS,
        FIRSTS + np.timedelta64(14, "D"),
        ENDS,
        LAST_WORKING_DAYS,
        np.busday_offset(ENDS, 0, roll="forward"),  # in either of two months
    ],
)
def test_dates_that_name_months_or_years_have_no_shorter_cycles(monthly):
    days = monthly.astype(float)
    assert choose_cycles(days) == choose_cycles(days[::3]) == ("season",)
    assert choose_cycles(days[::12]) == choose_cycles(days[:12]) == ()
    panel = np.random.default_rng(0).choice(days, 200)  # unsorted, with repeats and gaps
    assert choose_cycles(np.append(panel, days[-1] + 11)) == ("season",)


def test_dates_that_are_merely_sparse_or_bunched_keep_their_weekday():
    firsts = FIRSTS.astype(float)
    scattered = firsts[0] + np.random.default_rng(0).integers(4000, size=40)
    assert choose_cycles(scattered) == ("season", "weekday")
    assert choose_cycles(np.add.outer(firsts, [0, 1, 2]).ravel()) == ("season", "weekday")


def test_a_stored_column_keeps_the_cycles_that_it_was_fitted_with():
    column = Date("month", fills=(0.0,) * 8, cycles=("weekday",))
    encoded = column.encode(FIRSTS[:1].astype(float))
    assert encoded.tolist() == [[14610, 0, 0, 0, 0, 1, 0, 0]]  # a Friday
