import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.errors import UserError
from fbmpy.spec.ranges import IterationRange, split_logs_and_ranges
from tests.support.parsing import parsed_or_none

ITERATIONS = np.arange(21)


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("5", [5]),
        ("0", [0]),
        (":3", [1, 2, 3]),
        ("18:", [18, 19, 20]),
        ("%10", [10, 20]),
        ("5:12%3", [6, 9, 12]),
        ("15%2", [16, 18, 20]),
        (":+3", [1, 11, 20]),
        ("0:20+8", [0, 3, 6, 9, 11, 14, 17, 20]),
        ("3:6+999999999999", [3, 4, 5, 6]),
        ("2:100+3", [2]),
        ("30:", []),
        ("@1:2", [2, 3, 4]),
        ("@9.25", [19]),
        ("@9.25:", [19, 20]),
        ("@:2+3", [0, 2, 4]),
    ],
)
def test_selection(word, expected):
    assert IterationRange.parse(word).select(ITERATIONS, 30.0 * ITERATIONS).tolist() == expected


def test_a_lone_number_is_open_ended_in_tables():
    assert IterationRange.parse("19", open_ended=True).select(ITERATIONS).tolist() == [19, 20]


@given(st.sets(st.integers(0, 60), min_size=1), st.integers(0, 30), st.integers(2, 70))
def test_a_count_takes_the_first_iteration_at_or_after_each_mark(present, low, count):
    iterations = np.array(sorted(present))
    half = Fraction(1, 2)
    marks = [low + math.floor(Fraction((60 - low) * n, count - 1) + half) for n in range(count)]
    expected = sorted(set(np.searchsorted(iterations, marks)) - {len(iterations)})
    assert IterationRange.parse(f"{low}:60+{count}").select(iterations).tolist() == expected


@pytest.mark.parametrize("word", ["", "@", "3:2", "1.5", "-1:", "%0", "1:9+1", "1:9%2+3", "1::2"])
def test_bad_ranges_are_named(word):
    with pytest.raises(UserError, match=r"'.*'"):
        IterationRange.parse(word)


BOUNDS = st.sampled_from(["", "0", "7", "12", ".", "0.00001", "9" * 18, "9" * 30])
STEPS = st.sampled_from(["", "%3", "%0", "+4", "+", "-"])
PARTS = st.tuples(st.sampled_from(["", "@"]), BOUNDS, st.sampled_from(["", ":"]), BOUNDS, STEPS)


@given(PARTS.map("".join) | st.text("@019.:%+-e "))
def test_any_word_gives_a_range_that_round_trips_or_a_clean_error(word):
    if span := parsed_or_none(IterationRange.parse, word):
        assert set(span.select(ITERATIONS, 1.0 * ITERATIONS)) <= set(ITERATIONS)
        assert IterationRange.parse(span.word()) == span


def test_logs_are_paired_with_their_ranges():
    assert split_logs_and_ranges(["1", "2:", "3", "b.log", "c", "%2"]) == [
        ("1", IterationRange(2)),
        ("3", None),
        ("b.log", None),
        ("c", IterationRange(modulus=2)),
    ]
