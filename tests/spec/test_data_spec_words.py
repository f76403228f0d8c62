import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.errors import UserError
from fbmpy.spec.data import DataSpec
from fbmpy.spec.source import ALL_LINES, LineRange, Source
from fbmpy.spec.transform import Transform


@pytest.mark.parametrize(
    ("words", "inputs", "targets"),
    [
        ("d .", Source("d", ALL_LINES, (1, 2, 3)), Source("d", ALL_LINES, (4,))),
        (". @2", Source("data", ALL_LINES, (1, 2, 3)), Source("data", LineRange(2), (4,))),
        ("d@2:,5,1 e", Source("d", LineRange(2), (5, 1, 2)), Source("e", ALL_LINES, (1,))),
        (
            "d@-3:5,4,2,0 .",
            Source("d", LineRange(3, 5, True), (4, 2, 0)),
            Source("d", LineRange(3, 5, True), (1,)),
        ),
    ],
)
def test_targets_carry_on_from_their_inputs(words, inputs, targets):
    assert DataSpec(3, 1).sources(words.split()) == [inputs, targets]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("2 x / d .", "'x'"),
        ("2 1 0 / d .", "'0'"),
        ("2 1 2 3 / d .", "'3'"),
        ("99999999 1 / d .", "'99999999'"),
        ("2 1 d .", "SOURCES"),
        ("2 1 / d", "'d'"),
        ("2 1 / d@5:2 .", "'d@5:2'"),
        ("2 1 / d@0 .", "'d@0'"),
        ("2 1 / d,1,2,3 .", "'d,1,2,3'"),
        ("2 1 / d . / +-1", "'\\+-1'"),
        ("2 1 / d . / I I L", "'L'"),
        ("2 1 / d . / ... L", "'...'"),
        ("2 1 / d . / / x0", "'x0'"),
        ("2 1 -n / d . / x@", "'x@'"),
    ],
)
def test_the_bad_word_is_named(words, named):
    with pytest.raises(UserError, match=named):
        DataSpec.parse(words.split())


amounts = st.floats(allow_nan=False, allow_infinity=False)
transforms = st.builds(Transform, st.booleans(), amounts, amounts.filter(bool)) | st.sampled_from(
    [Transform(), Transform(centred=True, standardised=True)]
)
ranges = st.builds(LineRange, st.integers(1, 9), st.none() | st.integers(9, 99), st.booleans())


@given(st.sampled_from(["d", "a b.csv", "%cat d"]), ranges, st.lists(st.integers(0, 99)))
def test_sources_round_trip(file, lines, columns):
    source = Source(file, lines, tuple(columns))
    assert Source.parse(source.word(), len(columns)) == source


@given(
    st.lists(transforms, max_size=5),
    st.lists(transforms, max_size=2),
    st.sampled_from([None, 3, "+", "-"]),
    st.sampled_from([(), ("e",), ("e@2", ".")]),
)
def test_specifications_round_trip(inputs, targets, int_target, test):
    spec = DataSpec(len(inputs), len(targets), int_target, ("d", "."), test, inputs, targets)
    assert DataSpec.parse(spec.words()) == spec
    assert DataSpec.from_json(json.loads(json.dumps(spec.to_json()))) == spec


@given(st.lists(st.just("/") | st.text("d.@-+:,019LxIe", max_size=6), max_size=7))
def test_any_words_give_a_specification_or_a_message(words):
    try:
        spec = DataSpec.parse(["2", "1", "/", *words])
    except UserError as error:
        assert "\n" not in str(error)
    else:
        assert DataSpec.parse(spec.words()) == spec
