import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.errors import UserError
from fbmpy.spec.operations import GRAMMAR, LEFT_OUT, McSpec
from fbmpy.spec.sampling import Sampling
from fbmpy.spec.schedule import Schedule
from tests.support.parsing import parsed_or_none

VALUES = st.sampled_from(
    "0 1 2 12 0.5 -1 -0.3 ^ ^0.2 0.4:3 0.4:-1 12:3 12:2:3 12/3 0:4 4:0 1e400 nan -b -r -r5 -D -s "
    "-2/1 -a -a0.2%0.1/5 / leapfrog halfq @2 /4@1:3 0:+4 : 99999999999999999999".split()
)
CALLS = st.tuples(st.sampled_from(sorted(GRAMMAR)), st.lists(VALUES, max_size=3))


@given(st.lists(CALLS, min_size=1, max_size=2))
def test_operations_parse_or_are_refused_and_round_trip(calls):
    spec = parsed_or_none(McSpec.parse, [w for name, rest in calls for w in (name, *rest)])
    if spec is not None:
        assert McSpec.from_json(spec.to_json()) == spec
        shown = " ".join(operation.text() for operation in spec.operations)
        assert McSpec.parse(shown.split()).operations == spec.operations


@given(st.lists(VALUES | st.text(max_size=5), min_size=1, max_size=4))
def test_schedules_and_run_lengths_parse_or_are_refused(words):
    parsed_or_none(McSpec.parse, ["hybrid", *words])
    parsed_or_none(Sampling.parse, words)
    if schedule := parsed_or_none(Schedule.parse, words):
        assert Schedule.from_json(schedule.to_json()) == schedule
        assert all(0 <= beta <= 1 for beta in schedule.inverse_temperatures)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("0:+4", [0, 0.25, 0.5, 0.75, 1]),
        ("/16:2 /4", [1 / 16, 1 / 8, 1 / 4, 1]),
        ("-", [1]),
    ],
)
def test_schedules(words, expected):
    assert Schedule.parse(words.split()).inverse_temperatures == pytest.approx(expected)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("heatbath hybird 10", "'hybird'; did you mean 'hybrid'"),
        ("hybrid", "missing"),
        ("hybrid 10:2:3", "10"),
        ("heatbath 2", "2"),
        ("negate end", "no 'repeat'"),
        ("auto negate", "stands alone"),
        ("repeat 100000 repeat 100000 negate", "limit"),
        ("negate / opt2", "'opt2' is not supported"),
        ("negate / leapfrog 4", "approximate gradients"),
        *((name, f"'{name}' is not supported") for name in sorted(LEFT_OUT)),
    ],
)
def test_refusals_name_the_cause(words, message):
    with pytest.raises(UserError, match=message):
        McSpec.parse(words.split())
