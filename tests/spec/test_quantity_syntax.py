"""The words of net-tbl, net-pred and net-eval: a value or a clean error, and round trips."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.errors import UserError
from fbmpy.spec.evaluation import EvaluationSpec
from fbmpy.spec.prediction import PredictionOptions
from fbmpy.spec.quantities import Quantity, parse_quantities
from tests.support.parsing import parsed_or_none

numbers = st.integers(0, 999)
bounds = st.one_of(
    st.just((None, None)), st.tuples(numbers, st.none()), st.tuples(numbers, numbers).map(sorted)
)
names = st.tuples(st.sampled_from("tlEw#^"), st.none() | numbers) | st.just(("{evidence}", None))
quantities = st.builds(lambda name, span: Quantity(*name, *span), names, bounds)


@given(st.lists(quantities, min_size=1, max_size=4))
def test_quantities_round_trip(listed):
    assert parse_quantities("".join(quantity.word() for quantity in listed)) == listed


@given(st.text("th#{}_@:019 -²", max_size=14) | st.text(max_size=6))
def test_any_word_gives_quantities_or_a_clean_error(word):
    if found := parsed_or_none(parse_quantities, word):
        assert parse_quantities("".join(quantity.word() for quantity in found)) == found


@pytest.mark.parametrize(
    "word, low, high",
    [("w1@", 0, None), ("w1@3", 3, 3), ("w1@3:", 3, None), ("w1@:3", 0, 3), ("w1@:", 0, None)],
)
def test_ranges_mean_what_they_do_in_fbm(word, low, high):
    assert parse_quantities(word) == [Quantity("w", 1, low, high)]


@pytest.mark.parametrize("word", ["", "1", "l@3:1", "{a", "{}", "{a}1", "t l", "h" + "9" * 5000])
def test_malformed_quantities_are_refused(word):
    with pytest.raises(UserError):
        parse_quantities(word)


@given(st.text("itrpmndDqQbBaE019x²", max_size=5))
def test_prediction_options_round_trip(word):
    if options := parsed_or_none(PredictionOptions.parse, word):
        assert sorted(options.word()) == sorted(word)


WORDS = ["-i", "-h", "-h1", "-o", "-t", "-x", "log", "1:", "/", "0", "-1", "1e999", "9" * 12, ""]


@given(st.lists(st.sampled_from(WORDS), max_size=3), st.lists(st.sampled_from(WORDS), max_size=4))
def test_any_words_give_an_evaluation_or_a_clean_error(before, after):
    if spec := parsed_or_none(EvaluationSpec.parse, [*before, "log", "/", *after]):
        assert bool(spec.source) != bool(spec.grid)
