"""net-fit and net-apply on tables that go wrong, and new tables read as training's was."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fbmpy.data.columns.date import Date
from fbmpy.data.columns.label import Label
from fbmpy.data.columns.number import Number
from fbmpy.data.files.table import placed
from fbmpy.data.new_rows import FrameRows, column_reader, open_new_rows
from fbmpy.data.table_spec import TableSpec
from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.run.fitting.fitted import load_encoding
from fbmpy.spec.reading import Reading
from tests.support.reading import column_text, read_table, read_training, table_spec
from tests.support.tables import houses, parse_csv, write_table
from tests.support.untidy import write

FAULTS = Path(__file__).with_name("faults")
BRIEFLY = "--iterations 2 --chains 1 --jobs 1 --hidden 0"


@pytest.mark.parametrize(
    ("file", "target", "options", "cases", "inputs", "labels", "remark"),
    [
        ("codes.csv", "cost", "", 60, ["code"], (), "codes"),
        ("label-na.csv", "region", "", 60, ["x"], ("AS", "EU", "NA"), ""),
        ("repeated-header.csv", "fit", "", 60, ["colour"], ("no", "yes"), "heading on line 32"),
        ("row-names.txt", "y", "", 60, ["x"], (), "names the rows"),
        ("numeric-header.csv", "y", "", 20, ["4000", "3998", "3996"], (), ""),
        ("hash-rows.csv", "y", "--drop address", 20, ["x"], (), ""),
        ("thousands.csv", "y", "--decimal comma", 20, ["flaeche", "zimmer"], (), ""),
        ("brackets.csv", "y", "", 30, ["name", "date", "amount", "score"], (), ""),
        ("total-row.csv", "y", "", 30, ["name", "date", "amount", "score"], (), "total on line 32"),
        ("windows-1251.csv", "y", "--encoding cp1251", 20, ["x"], ("нет", "да"), ""),
        ("merged.xlsx", "y", "", 30, ["site", "x"], (), ""),
    ],
)
def test_each_case_is_fitted_and_predicted(
    cli, file, target, options, cases, inputs, labels, remark
):
    assert remark in cli(f"net-fit {FAULTS / file} log --target {target} {options} {BRIEFLY}").err
    with Log("log") as log:
        spec = load_encoding(log)
    assert ([column.name for column in spec.columns], spec.sole_target.classes) == (inputs, labels)
    assert len(cli(f"net-apply log {FAULTS / file}").out.splitlines()) == 1 + cases + (
        "total" in file
    )


def test_the_values_of_those_tables():
    assert read_table(FAULTS / "thousands.csv", decimal=",")["flaeche"][5:7] == [1050, 990]
    assert read_table(FAULTS / "brackets.csv")["score"][:2] == [0.23, -2.76]
    assert None not in read_table(FAULTS / "merged.xlsx")["site"]


def test_codes_keep_their_own_predictions(cli):
    cli(f"net-fit {FAULTS}/codes.csv log --target cost --iterations 150 --chains 1 --hidden 0")
    Path("new.csv").write_text("code\n063\n0063\n715\n")
    assert parse_csv(cli("net-apply log new.csv").out)["mean"] == pytest.approx([0, 10, 20], abs=1)


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("thousands.csv", "", "'1.050' may mark decimals or thousands; give --decimal"),
        ("formulas.xlsx", "", "cell B12 has no saved value; open the workbook in a spreadsheet"),
        ("windows-1251.csv", "--encoding utf-8", "--encoding"),
        ("windows-1251.csv", "--encoding zlib", "unknown encoding"),
    ],
)
def test_a_doubt_stops_the_fit(cli, file, options, message):
    assert message in cli.refused(f"net-fit {FAULTS / file} log --target y {options}")


def test_another_encoding_is_asked_for_once_and_then_remembered(cli):
    fit = f"net-fit {FAULTS}/windows-1251.csv log --target y {BRIEFLY}"
    assert "line 2" in (said := cli.refused(fit)) and "--encoding" in said
    cli(f"{fit} --encoding cp1251")
    Path("new.csv").write_bytes((FAULTS / "windows-1251.csv").read_text("cp1251").encode())
    as_trained = cli(f"net-apply log {FAULTS}/windows-1251.csv --keep y").out
    assert cli("net-apply log new.csv --keep y").out == as_trained


def test_workers_start_after_arrow_has_read_a_long_table(shell, tmp_path):
    write_table(tmp_path / "long.csv", houses(3000, 1)[0] | {"remark": ["x" * 1000] * 3000})
    fit = shell("net-fit long.csv log --target price --iterations 2 --chains 2 --jobs 2 --hidden 0")
    assert "Regression" in fit.stdout


@pytest.fixture
def new_values(tmp_path):
    """Trains on some cells of x, and reads other cells through the stored specification."""

    def read(trained, new, separators=";;", later=None, **options):
        text = column_text(trained.split("|"), separators[0], "1") + f"{separators[0]}2\n"
        training = read_training(write(tmp_path / "t", text), "y", reading=Reading(**options))
        spec = TableSpec.from_json(json.loads(json.dumps(training.table.to_json())))
        return values_of(
            spec, write(tmp_path / "t", column_text(new.split("|"), separators[1], "1")), later
        )

    return read


def values_of(spec, path, options=None):
    with open_new_rows(path, spec, options) as table:
        (chunk,) = table
        (column,) = spec.columns
        with placed([chunk], table.column(column.name)) as (cells,):
            return column_reader(spec, column, table)(cells).tolist()


def test_new_dates_follow_the_order_of_training(new_values):
    assert new_values("13/01/1970|14/01/1970", "01/02/1970") == [31]
    assert new_values("01/13/1970|01/14/1970", "01/02/1970") == [1]
    assert new_values("01/02/1970|01/03/1970", "01/02/1970", date_order="mdy") == [1]
    assert new_values("13/01/1970|14/01/1970", "01/02/1970", later=Reading(date_order="mdy")) == [1]
    assert new_values("13/01/1970|14/01/1970", "01/14/1970|1970-01-03|25579") == [13, 2, 10]
    with pytest.raises(UserError, match="--date-order"):
        new_values("1970-01-13|1970-01-14", "01/02/1970")


def test_new_numbers_follow_the_marks_of_training(new_values):
    assert new_values("1.200,5|990", "1.050") == [1050]
    assert new_values("1.200|990", "1.050", decimal=",") == [1050]
    assert new_values("1.2|990", "1.050|990") == [1.05, 990]
    assert new_values("1.200,5|990", "1.050", separators=";,") == [1.05]
    with pytest.raises(UserError, match=r"'€3' is not in '\$'"):
        new_values("$1|$2", "€3")


def test_the_size_of_trainings_numbers_shows_a_thousands_mark(new_values, capsys):
    assert new_values("500|28408|90000", "28.408|48.663", ",;") == [28408, 48663]
    assert "'28.408' is taken to mark thousands; if not, give --decimal" in capsys.readouterr().err
    assert new_values("1500.5|2500.5", "1,250", ",\t") == [1250]
    assert new_values("5|28|90", "28.408|48.663", ",;") == [28.408, 48.663]
    assert new_values("0.5|90000", "28.408", ",;") == [28.408]
    assert new_values("500|90000", "28.408|48663", ",;") == [28.408, 48663]
    assert new_values("500|90000", "28.408", ",;", later=Reading(decimal=".")) == [28.408]


def test_a_word_processors_punctuation_makes_no_new_label(new_values):
    assert new_values("O'Neil|a - b|a – b", "a — b|O’Neil") == [0, 1]


def test_a_name_may_be_written_as_words(tmp_path):
    spec = table_spec((Number("floor_area"),), "y")
    assert values_of(spec, write(tmp_path / "t", "Rooms,Floor Area\n1,2\n")) == [2]
    assert values_of(spec, write(tmp_path / "t", "floor area,floor_area\n1,2\n")) == [2]


def test_new_labels_are_text(new_values):
    np.testing.assert_equal(new_values('"EU"|"NA"', '"NA"|NA|eu'), [1, np.nan, 0])
    np.testing.assert_equal(new_values("EU|AS", '"NA"|"EU"'), [np.nan, 1])
    assert new_values("038|38|715", "38|038|715.0") == [1, 0, 2]
    with pytest.raises(UserError, match="'38' is a category that was not seen"):
        new_values("038|715", "38")


def test_na_needs_no_quotes_if_it_was_a_label_and_training_had_no_gaps(tmp_path):
    spec = table_spec((Label("x", categories=("EU", "NA")),), "y")
    assert values_of(spec, write(tmp_path / "t", column_text(["NA", "EU"]))) == [1, 0]


def test_na_beside_gaps_stays_a_label_in_a_workbook_and_draws_a_note_in_text(tmp_path):
    spec = table_spec((Label("x", categories=("EU", "NA"), marks_gaps=True),), "y")
    pd.DataFrame({"x": ["NA", None, "EU"], "y": 1}).to_excel(tmp_path / "t.xlsx", index=False)
    np.testing.assert_equal(values_of(spec, str(tmp_path / "t.xlsx")), [1, np.nan, 0])
    text = write(tmp_path / "t", column_text(["NA", '"NA"']))
    with open_new_rows(text, spec, None) as table:
        (chunk,) = table
        with placed([chunk], table.column("x")) as (cells,):
            np.testing.assert_equal(column_reader(spec, spec.columns[0], table)(cells), [np.nan, 1])
        assert "NA is missing; a quoted one is the label" in "".join(table.notes.take())


def test_a_first_release_log_keeps_its_rules(tmp_path):
    def old(categories):
        column = {"name": "x", "categories": categories, "fills": [0], "marks_gaps": False}
        stored = {"columns": [column], "target": "y", "labels": [], "match_case": False}
        return TableSpec.from_json(TableSpec.from_json(stored).to_json())

    def read(spec, cells):
        return values_of(spec, write(tmp_path / "t", column_text(cells.split("|"), ";", "1")))

    np.testing.assert_equal(read(old(["038", "250.0"]), '38|250.00|"NA"'), [0, 1, np.nan])
    assert read(old(["2024-01-01", "2024-01-02"]), "2024-01-02") == [1]
    assert read(old([]), "1.050|990") == read(old([]), "1,050|990") == [1.05, 990]


def test_columns_in_memory_are_read_alike():
    columns = Date("day"), Label("region", categories=("EU", "NA")), Number("size")
    frame = {
        "day": [date(1970, 1, 11), np.datetime64("NaT", "s"), np.datetime64("1970-01-02T06:00")],
        "region": ["NA", None, np.nan],
        "size": [1.234, 990, None],
    }
    expected = [[10, np.nan, 1.25], [1, np.nan, np.nan], [1.234, 990, np.nan]]
    np.testing.assert_equal(np.array(FrameRows(table_spec(columns), frame).inputs), expected)
