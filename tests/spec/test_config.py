import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.errors import UserError
from fbmpy.spec import config_sources
from fbmpy.spec.config import expand_config
from fbmpy.spec.config_sources import ConfigText, read_config
from tests.support.parsing import parsed_or_none


def expand(text, sources=50, units=50):
    return (expand_config([ConfigText("test", text)], sources, units) + 1).tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3 2 1 # 9 9 9\n + - =", [[3, 2, 1], [4, 1, 1]]),
        ("9-2+1 +5-2 4  -3+1 +1 1", [[8, 3, 4], [6, 4, 1]]),
        ("[ 4 -7 0 ] + +8 +", [[5, 1, 1]]),
        ("2[ + + + ] = = =", [[2, 2, 2]]),
        ("2{ + + + } + 5 +", [[1, 1, 1], [2, 2, 2], [1, 5, 1]]),
        ("[ 2 2 2 ( + = = ) ] = = =", [[3, 2, 2], [3, 2, 2]]),
        ("a=7 a*=3 a-=1 a/=3 A+=2 A?=9 z?=4 a A z", [[6, 2, 4]]),
        ("a=-7 a/=2 1 1 a+9", [[1, 1, 6]]),
        ("5( a+=2 a 1 + )", [[2 * n, 1, n] for n in range(1, 6)]),
        ("6( a=a+1 a=a-1 + 1 1 )", [[n, 1, 1] for n in range(1, 7)]),
    ],
)
def test_the_language(text, expected):
    assert expand(text) == expected


def test_a_two_dimensional_convolution():
    text = "N=9 K=4 M=N-K+1  M( M( [ + + 0 ] { K( [ - = = ] K( + = + ) [ +N-K+1 = = ] ) }"
    text += " [ = = = ] ) [ +K-1 = = ] )"
    expected = [
        [9 * (y + dy) + x + dx + 1, 6 * y + x + 1, 4 * dy + dx + 1]
        for y, x, dy, dx in itertools.product(range(6), range(6), range(4), range(4))
    ]
    assert expand(text, 81, 36) == expected


INDEXES = st.sampled_from(["+", "-", "=", "+2", "5000", "+a"])
ITEMS = st.tuples(INDEXES, INDEXES, INDEXES).map(" ".join) | st.sampled_from(["a=2", "a+=1"])
TREES = st.recursive(
    ITEMS, lambda inner: st.tuples(st.integers(1, 6), st.lists(inner, max_size=3)), max_leaves=5
)


def written(tree, unrolled):
    if isinstance(tree, str):
        return tree
    times, body = tree[0], " ".join(written(part, unrolled) for part in tree[1])
    return f"{body} " * times if unrolled else f"{times}( {body} )"


@given(st.lists(TREES, max_size=2), st.integers(4, 7))
def test_a_repeat_equals_its_body_written_out(body, times):
    short, long = (
        parsed_or_none(
            expand, f"[ 5000 5000 5000 ] {written((times, body), way)} = = =", 9999, 9999
        )
        for way in (False, True)
    )
    assert short == long


TOKENS = [
    "1",
    "2",
    "+",
    "=",
    "a",
    "a=2",
    "a/=b",
    "3(",
    "a{",
    "[",
    ")",
    "]",
    "}",
    "#",
    "\n",
    "1 1 1",
]


@given(st.lists(st.sampled_from(TOKENS) | st.text(max_size=3)).map(" ".join))
def test_any_text_gives_connections_in_range_or_a_clean_error(text):
    rows = parsed_or_none(expand, text, 2, 3) or []
    assert all(1 <= source <= 2 and 1 <= unit <= 3 and index >= 1 for source, unit, index in rows)
    assert expand(" ".join(str(index) for row in rows for index in row)) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 1 1\n51 1 1", "line 2: source unit 51 is outside 1 to 50"),
        ("1 1 1\n60( 1 + 1 )", "line 2: destination unit 61"),
        ("[ 1 1 9 ] 9( = = - )", "parameter 0"),
        ("1 1 1 2 2", "incomplete"),
        ("1 1 ( 1 )", "expected an index"),
        ("4(+ + + )", "cannot understand '4\\(\\+'"),
        ("2( 1 1 1 ]", "no matching"),
        ("2( 1 1 1", "never closed"),
        ("n( 1 1 1 )", "positive, not 0"),
        ("a/=0", "positive divisor"),
        ("a=9 99( a*=a )", "grows beyond"),
        ("( " * 51, "nested"),
        ("1000000( 1000000( 1 1 1 ) )", "repeats multiply"),
        ("9999999( 1 1 1 1 1 1 )", "10,000,000 connections"),
        ("9999999( a+=1 )", "steps"),
        ("2( " * 23 + ") " * 23, "steps"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(UserError, match=message):
        expand(text)


def test_files_literals_and_commands_join(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "library").mkdir()
    (tmp_path / "library" / "body").write_bytes(b"\xef\xbb\xbf+ 1\r\n# caf\xe9")
    sources = "n=2,%echo 'n(',body,%echo ')'"
    with pytest.raises(UserError, match=r"no configuration file 'body'.*FBMPY_CONFIG_PATH"):
        read_config(sources)
    monkeypatch.setenv("FBMPY_CONFIG_PATH", "nowhere:library")
    assert expand_config(read_config(sources), None, 2).tolist() == [[0, 0, 0], [0, 1, 0]]


def test_failing_and_endless_commands_are_refused(monkeypatch):
    monkeypatch.setattr(config_sources, "MAX_CONFIG_BYTES", 1000)
    with pytest.raises(UserError, match="status 3"):
        read_config("%echo 1 1 1; exit 3")
    with pytest.raises(UserError, match="over 1,000 bytes"):
        read_config("%exec yes")
