"""Data sources: FBM's files by FBM's rules, tables as clean ones, and faults named by place."""

import gzip

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.data.fbm.sources import read_sources
from fbmpy.errors import UserError
from fbmpy.spec.source import ALL_LINES, LineRange, Source
from tests.support.reading import shorten_stretches
from tests.support.untidy import DECIMAL_COMMAS, FORMS, write

VALUES = [[1.5, -2.25, 0], [1250.5, 3, 1], [0.125, 1e-3, 2]]
BODY = "1.5,-2.25,0\n1250.5,3,1\n0.125,1e-3,2\n"
HEADED = "x,größe,class\n" + BODY


@pytest.fixture
def read(path):
    return lambda *arguments, **options: read_numbers(path, *arguments, **options)


def read_numbers(path, content, columns=(1, 2, 3), within=ALL_LINES):
    return read_sources(Source(write(path, content), within, columns)).raw.inputs.tolist()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("repeats", [1, 40])  # the longer file goes past the sampled lines
def test_untidy_forms_read_as_the_clean_file(read, path, form, repeats):
    more = BODY * (repeats - 1)
    assert read(FORMS[form](HEADED + more)) == VALUES * repeats
    if form not in DECIMAL_COMMAS:
        assert read(FORMS[form](BODY + more)) == VALUES * repeats


@pytest.mark.parametrize("line", ["1;2,3", "1,2;3", "1 2,3", "1,2\t3", "1, 2 ;3", "1;2,3 4 five"])
def test_without_a_header_a_comma_always_parts_two_numbers(read, line):
    assert read(f"{line}\n" * 3) == [[1, 2, 3]] * 3


def test_what_may_be_decimal_commas_draws_a_warning_unless_every_item_is_used(read, capsys):
    assert read("1;2,3\n") == [[1, 2, 3]]
    assert not capsys.readouterr().err
    assert read("1,5;2,5\n", columns=(1, 2)) == [[1, 5]]
    assert "'1,5' is two numbers; for decimal commas, give the file a" in capsys.readouterr().err


def test_a_header_outside_the_range_still_makes_a_table(read):
    assert read(FORMS["decimal commas"](HEADED), within=LineRange(3)) == VALUES[1:]


@pytest.mark.parametrize(
    "title",
    ["Results\n", "Run 7, May 2024\n\n", "Survey,,\n2024-01-31,,\n,,\n", "a; b; c; d\n", "sep=,\n"],
)
def test_a_title_above_the_header_is_skipped(read, title):
    assert read(title + HEADED) == VALUES
    assert read((title + HEADED).replace(",", " ")) == VALUES


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2.25 0\n1250.5;3 1\n0.125 1e-3 2\n",
        "1.5\t\t-2.25\t0\n1250.5\t3\t1\n0.125\t1e-3\t\t2\n",
        "1.5 -2.25\t0\n1250.5 3\t1\n0.125 1e-3\t2\n",
        "1.5 -2.25 0 # doubtful\n1250.5 3 1 checked twice\n0.125 1e-3 2\n",
        "1.5 -2.25 0 7 7\n1250.5 3 1\n0.125 1e-3 2 7\n",
        "sepal length, in cm   width   class\n" + BODY.replace(",", " "),
    ],
)
def test_what_fbm_allows_between_and_after_items(read, text):
    assert read(text) == VALUES


@pytest.mark.parametrize(
    ("row", "column", "problem"),
    [
        ("1,,3", 2, "an empty field"),
        ("1,2,", 3, "an empty field"),
        ("NaN,2,3", 1, "'NaN' is missing"),
        ("NA,NA,NA", 1, "'NA' is missing"),
        ("#N/A,2,3", 1, "'#N/A' is missing"),
        ("#DIV/0!,2,3", 1, "not a number"),
        ("1.5kg,2kg,3kg", 1, "'1.5kg' is not a number"),
        ("one,two,3", 1, "'one' is not a number"),
        ("1,1_000,3", 2, "not a number"),
        ("1,2,1.2.3", 3, "not a number"),
        ("inf,-inf,inf", 1, "not a finite number"),
        ("1,1e999,3", 2, "finite"),
        ("1,2", 3, "the row ends"),
        ('1,"2,5",3', 2, "decimals|not a number"),
    ],
)
@pytest.mark.parametrize("before", [0, 3, 90])
def test_a_damaged_row_is_named_even_if_it_is_the_first(read, row, column, problem, before):
    with pytest.raises(UserError, match=f"t.csv, line {before + 1}, column {column}: .*{problem}"):
        read(BODY * (before // 3) + row + "\n" + BODY)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("x,y,z\n# nothing\n", "no rows|line 1, column 1"),
        ("a\tb\tc\n1,234\t2\t3\n", "line 2, column 1 .* decimals or thousands; write"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 2, column 3: the row has 4 fields"),
        (HEADED + "1,234.5,2,3\n", "line 5, column 4: the row has 4 fields"),
        ("1,2,3,\n1,2,3,\n1,2,3,\n1,3,\n", "line 4, column 3"),
        ("1 2 3\n1 2\n", "line 2, column 3"),
        ("1 2\n3 4\n", "line 1, column 3"),
        ("NA,Oslo,Bob\n1,Rome,Ann\n2,Bern,Eve\n", "line 1, column 1"),
        ('1,2,3\n4,"5,6\n7,8,9\n', "line 2: a quotation mark"),
        (b"\x89HDF\r\n\x1a\n\0\0\0", "is a log or other HDF5 file, not a table"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not text"),
        (b"PK\x03\x04 and no more", "not a readable .xlsx"),
        (gzip.compress(BODY.encode() * 99, mtime=0)[:-12], "cut short"),
    ],
)
def test_ambiguous_and_broken_files_get_a_message(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.parametrize(("line", "count"), [("1 234.5 2 3", 4), ("1,234.5,2,3", 4), ("1 3", 2)])
def test_a_line_of_another_length_draws_one_warning(read, capsys, line, count):
    assert read("1 2 3\n" * 5 + f"{line}\n" * 2, columns=(1,)) == [[1]] * 7
    assert capsys.readouterr().err.count(f"line 6: {count} fields") == 1


@pytest.mark.parametrize("separator", [" ", ",", "   ", "; "])
def test_a_long_file_is_held_to_the_same_rules(read, monkeypatch, capsys, separator):
    shorten_stretches(monkeypatch)
    body = BODY.replace(",", separator) * 30
    assert read(body + "\n# remark\n" + body.replace("\n", ' "a b"\n')) == VALUES * 60
    assert not capsys.readouterr().err
    assert len(read(body + "1 2 3 4\n" + body)) == 181
    assert "line 91: 4 fields" in capsys.readouterr().err
    for row in "1 nan 3", "1,,2,3", "1", "1 1e999 3", "1 0x10 3":
        with pytest.raises(UserError, match="line 91, column 2"):
            read(f"{body}{row}\n{body}")


def test_ranges_count_physical_lines(read):
    text = "Title\nx,y,z\n\n" + BODY
    assert read(text, within=LineRange(1, 5)) == VALUES[:2]
    assert read(text, within=LineRange(5)) == VALUES[1:]
    assert read(text, within=LineRange(5, 5, excluded=True)) == VALUES[::2]
    assert read("3 ; anything at all\n" + BODY, within=LineRange(2)) == VALUES
    with pytest.raises(UserError, match="6 lines, too few for the range @4:7"):
        read(text, within=LineRange(4, 7))
    with pytest.raises(UserError, match="line 4, column 1: 'a'"):
        read(BODY + "a,b,c\n" + BODY, within=LineRange(3))


def test_a_workbook_is_a_source(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "y", "z"], *VALUES]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    found = read_sources(Source(str(tmp_path / "t.xlsx"), LineRange(3), (3, 0, 1)))
    assert found.raw.inputs.tolist() == [[1, 0, 1250.5], [2, 0, 0.125]]


finite = st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.lists(st.lists(finite, min_size=3, max_size=3), min_size=1, max_size=4),
    st.sampled_from([1, 70]),
    st.sampled_from([", ", ",", ";", "\t", " "]),
    st.booleans(),
)
def test_numbers_round_trip_exactly(path, rows, repeats, separator, headed):
    text = "".join(separator.join(map(repr, row)) + "\n" for row in rows * repeats)
    text = separator.join("abc") + "\n" + text if headed else text
    assert read_numbers(path, text) == rows * repeats
    if separator == ";" and headed:
        assert read_numbers(path, text.replace(".", ",")) == rows * repeats


pieces = ["1", "2.5", "3,5", "-", "e", "x", "NA", '"', "#", ",", ";", "\t", " ", "\n", "\n", "\r"]


@given(st.lists(st.sampled_from(pieces), max_size=40).map("".join) | st.binary())
def test_any_file_gives_finite_numbers_or_a_message(path, content):
    try:
        assert np.isfinite(read_numbers(path, content, (1,))).all()
    except UserError as error:
        assert "t.csv" in str(error)


def test_a_spare_cell_may_hold_many_lines(read):
    essay = "some, more words\n" * 10_000
    assert read(f'a,b,c,remark\n1,2,3,"{essay}"\n4,5,6,none\n') == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "shift_jis", "utf-16"])
def test_a_comment_may_be_in_any_encoding(read, capsys, encoding):
    assert read(("# § é、да\n" + BODY).encode(encoding, "ignore")) == VALUES
    assert not capsys.readouterr().err


def test_windows_euro_signs_are_read(read):
    assert read("a;b;c\n1,50 €;2;3\n2,25 €;4;5\n".encode("cp1252")) == [[1.5, 2, 3], [2.25, 4, 5]]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (BODY.encode() + b"1,\0,3\n", "line 4: a NUL byte"),
        (BODY.encode() * 30 + b"1,\0,3\n", "line 91: a NUL byte"),
    ],
)
def test_what_is_not_text_gets_a_remedy_that_needs_no_option(read, monkeypatch, content, problem):
    shorten_stretches(monkeypatch)
    with pytest.raises(UserError, match=f"{problem}.*; save it as UTF-8$"):
        read(content)
