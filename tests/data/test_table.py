"""The table reader: untidy files read as clean ones, and faults are named by place."""

import codecs
import gzip
import tracemalloc

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.data import lines, table
from fbmpy.data.table import open_table
from fbmpy.errors import UserError
from fbmpy.spec.source import ALL_LINES, LineRange

VALUES = [[1.5, -2.25, 0], [1250.5, 3, 1], [0.125, 1e-3, 2]]
BODY = "1.5,-2.25,0\n1250.5,3,1\n0.125,1e-3,2\n"
HEADED = "x,größe,class\n" + BODY


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "t.csv"


@pytest.fixture
def read(path):
    return lambda *arguments, **options: read_numbers(path, *arguments, **options)


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def read_numbers(path, content, columns=(0, 1, 2), named=False, within=ALL_LINES):
    with open_table(write(path, content), within, named) as opened:
        return np.concatenate([chunk.numbers(columns, missing=()) for chunk in opened]).tolist()


def european(text):
    return text.replace(",", ";").replace(".", ",")


FORMS = {
    "commas": lambda text: text,
    "spaces": lambda text: "  " + text.replace(",", "   "),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "bars": lambda text: text.replace(",", "|"),
    "comma and space": lambda text: text.replace(",", ", "),
    "decimal commas": european,
    "decimal commas and tabs": lambda text: european(text).replace(";", "\t"),
    "quoted decimal commas": lambda text: quoted(european(text), ";").replace(";", ","),
    "thousands": lambda text: european(text).replace("1250", "1.250"),
    "quoted thousands": lambda text: text.replace("1250.5", '"1,250.5"'),
    "comments": lambda text: "# made, by; hand\n" + text.replace("\n", "\n# 1,2,3\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "empty rows": lambda text: ",,\n" + text.replace("\n", "\n,,\n"),
    "final separators": lambda text: text.replace("\n", ",\n"),
    "no final newline": str.rstrip,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "quotes": lambda text: quoted(text, ","),
    "quotes and spaces": lambda text: quoted(text, ",").replace(",", " "),
    "minus signs": lambda text: text.replace("-", "\u2212"),
    "UTF-8 mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "big-endian UTF-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
}


def quoted(text, separator):
    rows = [line.split(separator) for line in text.splitlines()]
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("repeats", [1, 40])  # the longer file goes past the sampled lines
def test_untidy_forms_read_as_the_clean_file(read, path, form, repeats):
    more = BODY * (repeats - 1)
    assert read(FORMS[form](BODY + more)) == VALUES * repeats
    assert read(FORMS[form](HEADED + more)) == VALUES * repeats
    assert read(FORMS[form](HEADED + more), named=True) == VALUES * repeats
    with open_table(str(path)) as opened:
        assert opened.names == ["x", "größe", "class"]


@pytest.mark.parametrize(
    "title",
    ["Results\n", "Run 7, May 2024\n\n", "Survey,,\n2024-01-31,,\n,,\n", "a; b; c; d\n", "sep=,\n"],
)
@pytest.mark.parametrize("named", [False, True])
def test_a_title_above_the_header_is_skipped(read, title, named):
    assert read(title + HEADED, named=named) == VALUES
    assert read((title + HEADED).replace(",", " "), named=named) == VALUES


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
        ("1,2", 3, "ends after 2 fields"),
        ("1,234.5,2,3", 4, "has 4 fields"),
        ('1,"2,5",3', 2, "decimals"),
        ('1,"2,500",3', 2, "decimals or thousands"),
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
        ("1,5 2,5 3\n4,5 6 7\n", "line 1, column 1: '1,5' may be one number or two"),
        ("1,234\t2\t3\n", "line 1, column 1: .* decimals or thousands"),
        ("1,5;2,5;3\n1.234;2;3\n", "line 2, column 1: .* decimals or thousands"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 2, column 3: the row has 4 fields"),
        ("1,2,3,\n1,2,3,\n1,2,3,\n1,3,\n", "line 4, column 3"),
        ("1 2 3 4\n" * 5 + "1 3 4\n", "line 6, column 4: the row ends after 3"),
        ("1 2 3\n1 2\n", "line 2, column 3"),
        ("1 2\n3 4\n", "line 1, column 3"),
        ("NA,Oslo,Bob\n1,Rome,Ann\n2,Bern,Eve\n", "line 1, column 1"),
        ('1,2,3\n4,"5,6\n7,8,9\n', "line 2: a quotation mark"),
        (b"\x89HDF\r\n\x1a\n\0\0\0", "not text"),
        (b"PK\x03\x04 and no more", "not a readable .xlsx"),
        (gzip.compress(BODY.encode() * 99, mtime=0)[:-12], "cut short"),
    ],
)
def test_ambiguous_and_broken_files_get_a_message(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_a_longer_line_of_blank_separated_numbers_draws_one_note(read, capsys):
    assert read("1 2 3\n" * 5 + "1 234.5 2 3\n" * 2, columns=[0]) == [[1]] * 7
    assert capsys.readouterr().err.count("line 6: 4 fields") == 1


def test_ranges_count_physical_lines(read):
    text = "Title\nx,y,z\n\n" + BODY
    assert read(text, within=LineRange(1, 5)) == VALUES[:2]
    assert read(text, within=LineRange(5)) == VALUES[1:]
    assert read(text, within=LineRange(5, 5, excluded=True)) == VALUES[::2]
    assert read("3 ; anything at all\n" + BODY, within=LineRange(2)) == VALUES
    with pytest.raises(UserError, match="6 lines, too few for the range @4:7"):
        read(text, within=LineRange(4, 7))
    with pytest.raises(UserError, match="line 4, column 1: 'a'"):
        read(BODY + "a,b,c\n" + BODY, within=LineRange(4))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["±", "°C", "€", "½ naïve"])
def test_text_is_decoded_wherever_its_first_accent_falls(path, monkeypatch, encoding, word):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 64)
    text = "name,value\r\n" + "plain,1\r\n" * 30 + f"{word},2\r\n" * 30
    with open_table(write(path, text.encode(encoding))) as opened:
        names = [cell for chunk in opened for cell in chunk.text(0)]
    assert names == ["plain"] * 30 + [word] * 30


def test_named_columns_keep_their_text_lines_and_gaps(path):
    text = '#,Town,2019,2020\n#1,"Paris, TX",1.5,\n\n#2,"two\n\nlines",NA,4\n'
    text += '# no row\n007,5" disk,3,?\n'
    with open_table(write(path, text)) as opened:
        (chunk,) = opened
        assert opened.column("town") == 1
        with pytest.raises(UserError, match="no column 'Twon'; did you mean 'Town'"):
            opened.column("Twon")
    assert chunk.lines.tolist() == [2, 4, 8]
    assert chunk.text(0) == ("#1", "#2", "007")
    assert chunk.text(1) == ("Paris, TX", "two\n\nlines", '5" disk')
    np.testing.assert_equal(chunk.numbers([2, 3]), [[1.5, np.nan], [np.nan, 4], [3, np.nan]])
    assert str(chunk.error(1, 1, "why")).endswith("t.csv, line 4, column 2 (Town): why")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BODY, "line 1: expected a header"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "line 1: expected a header"),
        ("x,y,x\n" + BODY, r"line 1, column 3 \(x\): column 1 has the same name"),
        ("x,y,z\n", "no rows"),
        ("x y z\n1 2 3\n4 5 6\n1 2 3 4\n", "line 4, column 4: the row has 4 fields"),
    ],
)
def test_a_named_table_needs_a_sound_header(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text, named=True)


def test_a_workbook_reads_like_text(tmp_path, capsys):
    book = openpyxl.Workbook()
    rows = [["Houses"], [], ["size", "town", "price"], [0.1, "Oslo", 3], [], [2.5, "Bern"]]
    for row in rows + [[1, "Rome", 2]] * 70 + [[7]]:
        book.active.append(row)
    book.create_sheet("Cover", 0).append(["Read me first"])
    book.save(tmp_path / "t.xlsx")
    with open_table(str(tmp_path / "t.xlsx")) as opened:
        first, last = opened
    assert opened.names == ["size", "town", "price"]
    assert "2 sheets; reading 'Sheet'" in capsys.readouterr().err
    assert first.lines[:2].tolist() == [4, 6]
    assert first.text(1)[:2] == ("Oslo", "Bern")
    np.testing.assert_equal(first.numbers([0, 2])[:2], [[0.1, 3], [2.5, np.nan]])
    np.testing.assert_equal(last.numbers([0, 2])[-1], [7, np.nan])


def test_memory_does_not_grow_with_the_rows(path, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 1024)
    monkeypatch.setattr(table, "_CHUNK_CELLS", 300)

    def peak(rows):
        name = write(path, "x,town,y\n" + "1.5,Oslo,2\n" * rows)
        tracemalloc.start()
        with open_table(name) as opened:
            assert sum(len(chunk.numbers([0, 2])) for chunk in opened) == rows
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(10_000) < 1.5 * peak(1000)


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
    if separator == ";":
        assert read_numbers(path, text.replace(".", ",")) == rows * repeats


pieces = ["1", "2.5", "3,5", "-", "e", "x", "NA", '"', "#", ",", ";", "\t", " ", "\n", "\n", "\r"]


@given(st.lists(st.sampled_from(pieces), max_size=40).map("".join) | st.binary(), st.booleans())
def test_any_file_gives_finite_numbers_or_a_message(path, content, named):
    try:
        assert np.isfinite(read_numbers(path, content, [0], named)).all()
    except UserError as error:
        assert "t.csv" in str(error)
