import io
import subprocess
import sys
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from pyarrow import parquet

from fbmpy.data.files.table import open_table
from fbmpy.errors import UserError
from tests.support.reading import read_table, read_training
from tests.support.untidy import write


def workbook(rows, merged=(), edits=()):
    """The bytes of a workbook; `edits` are replacements in its sheet's XML."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(saved)
    empty = [(each, b"<v />") for each in (b"<v></v>", b"<v/>")]  # XML libraries differ
    return rewritten(saved.getvalue(), "xl/worksheets/sheet1.xml", *edits, spellings=empty)


def rewritten(content, part, *edits, spellings=()):
    """A workbook with replacements in one part. Those of `edits` must find their text."""
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(saved, "w") as copy:
        parts = {name: source.read(name) for name in source.namelist()}
        for old, new in *spellings, *edits:
            assert old in parts[part] or (old, new) in spellings
            parts[part] = parts[part].replace(old, new)
        for name, text in parts.items():
            copy.writestr(name, text)
    return saved.getvalue()


def test_a_workbook_reads_like_text(table):
    book = openpyxl.Workbook()
    for row in [["Houses"], [], ["size", "town", "y"], [1.234, "Oslo", 3], [], [990, "Bern"]]:
        book.active.append(row)
    for row in ["Read me", "first"], ["By", "Ann"]:
        (book.worksheets[0] if len(book.worksheets) > 1 else book.create_sheet("Cover", 0)).append(
            row
        )
    book.save(saved := io.BytesIO())
    found = table(saved.getvalue())
    assert found.columns == {"size": [1.234, 990], "town": ["Oslo", "Bern"], "y": [3, None]}
    assert found.lines == [4, 6]
    assert "2 sheets; reading 'Sheet'" in found.notes


def test_a_workbooks_dates_and_times(table):
    rows = [[date(1970, 1, 11), datetime(1970, 1, 2, 6), time(18), 1]]
    found = table(workbook([["day", "moment", "hour", "y"], *rows]))
    assert found.columns == {"day": [10], "moment": [1.25], "hour": [0.75], "y": [1]}
    assert found.dates == ["day", "moment", "hour"]


def test_a_merged_cell_holds_for_all_its_rows_and_columns(table):
    rows = [["Survey"], ["site", "Sizes", None, "y"], [None, "a", "b"]]
    rows += [["N", 1, None, 1], [None, None, None, 2], ["S", 3, 4, 3], [None, 5, 6, 4]]
    found = table(workbook(rows, ["A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A5", "B4:C5"]))
    expected = {"site": ["N", "N", "S", None], "a": [1, 1, 3, 5], "b": [1, 1, 4, 6]}
    assert found.columns == expected | {"y": [1, 2, 3, 4]}


def test_a_workbook_is_read_as_it_is_shown(table):
    book = openpyxl.Workbook()
    for row in [
        ["zip", "region", "y"],
        [501, "NA", 1, None, "check"],
        [10001, "EU", 2],
        [7, "AS", 3],
    ]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).number_format = "00000"
    book.save(saved := io.BytesIO())
    found = table(saved.getvalue())
    assert (found["zip"], found["region"]) == (["00501", "10001", "00007"], ["NA", "EU", "AS"])
    assert "skipped a cell beside the table on line 2" in found.notes


FORMULAS = [["a", "b", "y"], [1, 2, 1.5], [2, "=A3*2", 2.5], [3, 7, 3.7]]


@pytest.mark.parametrize("edits", [[], [(b"<v />", b"<v>0</v>")]], ids=["none", "a stand-in"])
def test_a_formula_with_no_saved_value_is_named_if_it_is_needed(table, path, edits):
    content = workbook(FORMULAS, edits=edits)
    for options in {}, {"categorical": ["b"]}:
        with pytest.raises(UserError, match=r"formula in cell B3 has no saved value.*spreadsheet"):
            table(content, **options)
    assert len(read_training(write(path, content), "y", dropped=["b"]).cases) == 3


def test_a_formula_with_no_saved_value_is_neither_a_group_nor_copied(path):
    book = write(path, workbook(FORMULAS))
    unsaved = r"line 3, column 2 \(b\): the formula in cell B3 has no saved value"
    with pytest.raises(UserError, match=unsaved):
        read_training(book, "y", grouped_by="b")
    with open_table(book, ["y"]) as table, pytest.raises(UserError, match=unsaved):
        next(iter(table)).text(1)


def test_a_formula_gives_its_saved_value(table):
    assert table(workbook(FORMULAS, edits=[(b"<v />", b"<v>4</v>")]))["b"] == [2, 4, 7]


def test_a_row_beyond_the_limit_is_refused(table):
    far = [(b'r="1"', b'r="2000000000"'), (b'r="A1"', b'r="A2000000000"')]
    with pytest.raises(UserError, match="limit of 1,048,576 rows"):
        table(workbook([["y"]], edits=far))


@pytest.mark.parametrize("repeats", [1, 80])
def test_parquet_keeps_its_types(table, repeats):
    columns = {
        "size": [1.234, 990.0, None],
        "cost": [Decimal("1.050"), Decimal("2.000"), None],
        "code": ["038", "38", "038"],
        "region": ["NA", "EU", None],
        "day": [date(1970, 1, 11), None, date(1970, 1, 1)],
        "moment": [datetime(1970, 1, 2, 6)] * 3,
        "sold": [True, False, None],
        "y": [1, 2, 4],
    }
    arrays = {name: pa.array(cells * repeats) for name, cells in columns.items()}
    arrays["region"] = arrays["region"].dictionary_encode()
    arrays["moment"] = arrays["moment"].cast(pa.timestamp("us", "+05:00"))
    parquet.write_table(pa.table(arrays), saved := io.BytesIO())
    found = table(saved.getvalue())
    columns |= {"cost": [1.05, 2, None], "day": [10, None, 0], "moment": [1 + 11 / 24] * 3}
    columns |= {"sold": ["true", "false", None]}
    assert found.columns.pop("moment") == pytest.approx(columns.pop("moment") * repeats)
    assert found.columns == {name: cells * repeats for name, cells in columns.items()}
    assert found.lines == [*range(1, 3 * repeats + 1)]
    with pytest.raises(UserError, match="not a readable Parquet"):
        table(saved.getvalue()[:-9])


@pytest.mark.parametrize("count", [3, 150, 300])
def test_parquet_has_no_comments_footnotes_or_totals(table, count):
    names = ["# a", *["b"] * count, "Source: c", "Total"]
    columns = {"name": names, "y": [None, *[2] * count, None, 2 * count]}
    parquet.write_table(pa.table(columns), saved := io.BytesIO())
    found = table(saved.getvalue())
    assert found["name"] == names and not found.notes


def test_an_unnamed_index_of_pandas_is_no_column_wherever_it_stands(table):
    columns = {"x": [1, 2], "__index_level_0__": [7, 8], "__index_level_1__": [0, 1], "y": [3, 4]}
    parquet.write_table(pa.table(columns), saved := io.BytesIO())
    assert table(saved.getvalue()).columns == {"x": [1, 2], "y": [3, 4]}


def test_a_name_that_is_a_formula_needs_its_saved_value(table):
    with pytest.raises(UserError, match="cell A1 has no saved value"):
        table(workbook([['="x"', "y"], [1, 2]]))


def test_na_among_a_sheets_words_is_named(table):
    found = table(workbook([["x", "y"], ["NA", 1], ["Europe", 2]]))
    assert found["x"] == [None, "Europe"]
    assert "NA counts as missing" in found.notes


def test_parquets_text_is_labels_unless_it_spells_dates(table):
    columns = {"code": ["12", "7"], "day": ["1970-01-11", "1970-01-03"], "y": [0.5, 1.5]}
    parquet.write_table(pa.table(columns), saved := io.BytesIO())
    assert table(saved.getvalue()).columns == columns | {"day": [10, 2]}


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.RangeIndex(5, 9, 2, name="n"), {"n": [5, 7]}),
        (pd.Index([8, 3]), {}),
        (pd.to_datetime(["1970-01-11", "1970-01-03"]), {"index": [10, 2]}),
        (pd.period_range("1970-01", periods=2, freq="M", name="month"), {"month": [0, 31]}),
    ],
)
def test_pandas_index_is_read_where_it_means_something(table, path, index, expected):
    assert table(pd.DataFrame({"y": [0.5, 2]}, index).to_parquet()).columns == expected | {
        "y": [0.5, 2]
    }
    # Where pandas has yet to be imported, Arrow does not know its types.
    code = f"from tests.support.reading import *; print(read_table({str(path)!r}).columns)"
    root = Path(__file__).parents[2]
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True)
    assert str(table(path.read_bytes()).columns) in printed


def test_a_partitioned_folder_is_one_table(tmp_path):
    pd.DataFrame({"town": ["a", "a", "b"], "y": [0.5, 1, 2]}).to_parquet(
        tmp_path, partition_cols="town"
    )
    assert read_table(tmp_path).columns == {"town": ["a", "a", "b"], "y": [0.5, 1, 2]}


def formatted(name, values, number_format, epoch=None):
    book = openpyxl.Workbook()
    book.epoch = epoch or book.epoch
    book.active.append([name, "y"])
    for row, value in enumerate(values, 2):
        book.active.append([value, 0.5])
        book.active.cell(row, 1).number_format = number_format
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("number_format", ["[h]:mm:ss", "h:mm:ss", "h:mm"])
def test_elapsed_times_may_pass_a_day_or_be_negative(table, number_format):
    found = table(formatted("x", [0.25, 1.5, 70.125, -0.5], number_format))["x"]
    assert found == [timedelta(days).total_seconds() for days in (0.25, 1.5, 70.125, -0.5)]


def test_serial_dates_follow_the_workbooks_own_epoch(table):
    serials = [(date(2024, 1, n) - date(1904, 1, 1)).days for n in (1, 9)]
    assert table(formatted("date", serials, "General", CALENDAR_MAC_1904))["date"] == [19723, 19731]


@pytest.mark.parametrize("number", [27, 31, 57])
def test_the_built_in_east_asian_formats_are_dates(table, number):
    content = formatted("x", [45292, 45300], "mm-dd-yy")
    content = rewritten(content, "xl/styles.xml", (b'numFmtId="14"', b'numFmtId="%d"' % number))
    assert table(content)["x"] == [19723, 19731]


def test_a_strict_workbook_is_named_as_one(table):
    usual = b"schemas.openxmlformats.org/officeDocument/2006/relationships"
    strict = b"purl.oclc.org/ooxml/officeDocument/relationships"
    with pytest.raises(UserError, match="Strict Open XML"):
        table(rewritten(formatted("x", [1, 2], "General"), "_rels/.rels", (usual, strict)))
