import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.errors import UserError
from fbmpy.net.activations import ACTIVATIONS
from fbmpy.spec.network import ACTIVATION_NAMES, NetSpec
from tests.support.parsing import parsed_or_none


def parse(line):
    return NetSpec.parse(shlex.split(line))


def test_every_activation_can_be_asked_for():
    assert set(ACTIVATION_NAMES) == set(ACTIVATIONS)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("2 1 / - 1 2", "2 1 / io=1 bo=2"),
        ("3 10 1 / - 1:2 3 - x4 - 100", "3 10 1 / ih=1:2 bh=3 ho=x4 bo=100"),
        ("3 4 1 / - 1 2 - 3 4", "3 4 1 / ih=1 bh=2 io=3 bo=4"),
        (
            "3 4 5 1 / 1 2 3 4 5 6 7 8 9 10 11 12 / 13 - 14",
            "3 4 5 1 / ti=1 ih=2 bh=3 th=4 hh=5 ih1=6 bh1=7 th1=8 ho=9 ho0=10 io=11 bo=12"
            " ah=13 ao=14",
        ),
        ("3 4 5 1 / - 1 - - 2 - - - 3 - -", "3 4 5 1 / ih0=1 h0h1=2 h1o=3"),
        (
            "3 4 omit:2 identity 1 omit:-1 / - 1 - - 2 3 -",
            "3 4 identity 1 / ih=1 omit:2 ho=2 io=3 omit:2,3",
        ),
        ("3 4 omit:2 1 / ih=1 ho=2", "3 4 1 / ho=2 ih=1 omit:-3,1 bh=-"),
        ("2 1 / io=1 bo=1 io=2 bo=-", "2 1 / io=2"),
    ],
)
def test_spellings_of_one_network(one, other):
    assert parse(one) == parse(other)


def test_networks_differ_by_their_connections():
    assert parse("2 1 / io=1 'config:1 1 1'") != parse("2 1 / io=1 'config:2 1 1'")
    assert parse("2 1 / io=1 'config:1 1 1'") == parse("2 1 / io=1 'config:+ + +'")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2 3 sin 1 / ih=1", "'sin' layers are not supported"),
        ("2 4 softmax%3 1 / ih=1", "3 channels do not divide the layer's 4 units"),
        ("2 4 normalize/0 1 / ih=1", "channels in 'normalize/0'"),
        ("2 4 normalise%2 1 / ih=1", "did you mean 'normalize'"),
        ("2 4 tanh%2 1 / ih=1", "only softmax and normalize"),
        ("2 4 softmax / io=1", "only hidden layers"),
        ("2 4 product:0 1 / ih=1", "comes after another"),
        ("2 4 4 product:0 / ih=1", "comes after another"),
        ("2 4 4 product:1 1 / ih=1", "from 0 to 0"),
        ("2 4 4 product 1 / ih=1", "earlier hidden layer"),
        ("2 4 4 product:0.5 1 / ih=1", "from 1 to 4"),
        ("2 4 3 product:0 1 / ih=1", "not 4 and 3"),
        ("2 4 4 product:0 product:0.1 1 / ih=1", "out of place"),
        ("2 1 / io=1!:2", "not '!:2'"),
        ("2 3 1 / ih=1 ah=2!", "not '2!'"),
        ("2 3 tahn 1 / ih=1", "did you mean 'tanh'"),
        ("2 1 tanh / io=1", "only hidden layers"),
        ("2 0 1 / ih=1", "not '0'"),
        ("2 1 io=1", "'/'"),
        ("2 1 / io=-", "no parameters"),
        ("2 1 / ho=1", "no hidden layer"),
        ("2 3 1 / hh=1", "hidden layers 0 to 0"),
        ("2 3 3 1 / h1h0=1", "later layer"),
        ("2 3 1 / hi=1", "unknown group 'hi'"),
        ("2 3 1 / ih=1 2", "not '2'"),
        ("2 3 1 / - 1 1 1", "got 4"),
        ("2 1 / - 1 1 / 1 1", "1 adjustment"),
        ("2 3 1 / bh=x1", "no source units"),
        ("2 3 1 / bh=1:1:1:1", "two alphas"),
        ("2 3 1 / ih=1 omit:3", "from 1 to 2"),
        ("2 3 1 / ho=1 omit:1", "from the inputs"),
        ("2 3 1 / ih=- omit:1", "no parameters"),
        ("2 3 1 / ih=1 omit:1 config:c", "both"),
        ("2 3 1 / ih=1::2 'config:1 1 1'", "second alpha"),
        ("2 3 1 / ih=1 'config:1 1 1' ah=2", "cannot have adjustments"),
        ("2 3 1 / ih=1 config:a=1", "no connections"),
        ("3 sets:1,1 1 / io=1", "add up to 2, but there are 3"),
        ("3 sets:1x2 1 / io=1", "add up to 2, but there are 3"),
        ("3 sets:3x 1 / io=1", "a count in 'sets:'"),
        ("3 sets:1,,2 1 / io=1", "a size in 'sets:'"),
        ("3 sets:1,2 1 / io=1 ai=2", "there are none"),
        ("3 2 / io=1 ao=2 widths:1", "a width for each unit"),
        ("3 2 / io=1 widths:1,1", "must follow ah or ao"),
        ("3 2 / io=1 ao=2 widths:1,0", "a width"),
        ("100000 100000 1 / ih=1 ho=1", "10,000,000,000 parameters"),
        ("900000 900000 1 / bo=1", "1,800,001 units"),
        ("1 " * 53 + "/ bo=1", "51 hidden layers"),
        ("3000 3000 1 / ih=1 ho=1 'config:2000000( 1 1 1 )'", "over 10,000,000 connections"),
    ],
)
def test_refusals(line, message):
    with pytest.raises(UserError, match=message):
        parse(line)


PRIOR = st.sampled_from(["1", "0.05:0.5", "+", "2::3"])
GROUPS = {
    **{name: st.just([]) for name in ["ti", "th1", "bh", "h0h2", "ho", "h0o"]},
    **{name: st.sampled_from([[], ["omit:2"], ["omit:-"]]) for name in ["ih", "ih2"]},
    "hh": st.sampled_from([[], ["config:n=2,n( + + 1 )"]]),
    "bo": st.sampled_from([[], ["config:2 1"]]),
}


@given(st.data(), st.sampled_from(ACTIVATION_NAMES))
def test_networks_round_trip_through_words_and_json(data, activation):
    words = ["3", "2", activation, "4", "2", "2", "/", "io=x1:2:3:4", "ah2=1.5"]
    for name in data.draw(st.lists(st.sampled_from(list(GROUPS)), unique=True)):
        flags = data.draw(GROUPS[name])
        words += [f"{name}={'1:2' if flags else data.draw(PRIOR)}", *flags]
    net = NetSpec.parse(words)
    assert NetSpec.parse(net.words()) == net
    stored = NetSpec.from_json(json.loads(json.dumps(net.to_json())), net.arrays().get)
    assert stored == net and stored.words() == net.words()


@given(st.lists(st.lists(st.integers(1, 3), min_size=2, max_size=4), min_size=1, max_size=4))
def test_sets_of_inputs_and_widths_round_trip(sets):
    word = "sets:" + ",".join("+".join(map(str, runs)) for runs in sets)
    net = parse(f"{sum(map(sum, sets))} {word} 2 2 / ai=2 ih=1:1:1 ho=1 ao=2 widths:1,0.3")
    assert net.is_detail.sum() == sum(sum(runs[1::2]) for runs in sets)
    assert NetSpec.parse(net.words()) == net
    assert NetSpec.from_json(json.loads(json.dumps(net.to_json())), net.arrays().get) == net


def test_sets_alike_are_written_once():
    net = parse("9 sets:1,1,1+2,1+2,1 1 / io=1")
    assert net.sets_word() == "sets:1x2,1+2x2,1"


OUR_FLAGS = st.sampled_from(["sets:1+1", "sets:2", "sets:", "ai=2", "widths:1", "widths:"])
WORDS = st.sampled_from(
    ["/", "-", "1", "x1:2", "tanh", "omit:1", "config:1 1 1", "ih=1", "ho=1", "ao=2", "=", ""]
) | st.text("ihobta01=:x-", max_size=6)


@given(
    st.sampled_from(["", "2", "2 1", "2 1 / bo=1", "2 3 1 / ih=1", "2 1 / - 1"]),
    st.lists(WORDS | OUR_FLAGS),
)
def test_any_words_give_a_network_or_a_clean_error(start, rest):
    if net := parsed_or_none(NetSpec.parse, start.split() + rest):
        assert NetSpec.parse(net.words()) == net


def test_damaged_connections_are_noticed():
    net = parse("2 1 / io=1 'config:1 1 1'")
    with pytest.raises(UserError, match="missing or damaged"):
        NetSpec.from_json(net.to_json(), lambda name: [[1, 0, 0]])
