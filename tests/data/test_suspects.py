import numpy as np
import pytest

from fbmpy.data.columns.base import RawColumn
from fbmpy.data.columns.label import Label
from fbmpy.data.columns.number import Number
from fbmpy.data.columns.wild import unaccounted, wild_values
from fbmpy.data.training.repeats import repeated_rows

GENERATOR = np.random.default_rng(0)
AGES = GENERATOR.integers(18, 90, 300).astype(float)


@pytest.mark.parametrize(
    "wild", [[-9999], [999], [1e9], [-999] * 10, [-1e5, 99999, 1e12], [9998, 9999], [1e300]]
)
def test_values_far_beyond_all_others_are_wild(wild):
    assert wild_values(np.append(AGES, [*wild, np.nan])) == tuple(sorted(set(wild)))


def test_a_common_code_is_a_gap_in_an_input_but_never_costs_a_target_its_rows():
    values = np.append(AGES, [-999] * 100)
    assert wild_values(values, common_codes=True) == (-999,) and not wild_values(values)
    assert not wild_values(np.append(AGES / 4, [99.99] * 100), common_codes=True)


@pytest.mark.parametrize(("other", "expected"), [("noise", (1e6,)), ("label", ()), ("size", ())])
def test_a_far_value_is_believed_if_another_column_accounts_for_it(other, expected):
    values, is_far = np.append(AGES, [1e6] * 4), np.arange(304) >= 300
    column = {
        "noise": RawColumn("x", Number, np.append(AGES[::-1], [20, 45, 60, 85])),
        "label": RawColumn("x", Label, is_far.astype(float), ["house", "palace"]),
        "size": RawColumn("x", Number, values / 3),
    }[other]
    assert unaccounted(values, [column]) == expected


def test_long_tails_and_common_levels_are_seldom_wild():
    tails = np.exp(GENERATOR.normal(0, 2, (500, 300)))
    assert np.mean([bool(wild_values(each)) for each in tails]) < 0.02
    assert not wild_values(np.append(AGES, 99))
    assert not wild_values(GENERATOR.choice([0, 1, 1000], 300).astype(float))
    assert not wild_values(np.append(np.zeros(299), 5000))


def test_copies_are_counted_but_rows_that_few_values_make_equal_are_not():
    rows = GENERATOR.normal(size=(100, 3))
    assert repeated_rows(np.vstack([rows, rows[:40]])) == 40
    assert repeated_rows(np.vstack([rows, rows[:2]])) == 0
    assert repeated_rows(GENERATOR.integers(3, size=(500, 4)).astype(float)) == 0
