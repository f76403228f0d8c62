"""What a column's cells mean: numbers, dates or labels; and the doubts that are named."""

from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.errors import UserError
from tests.support.reading import column_text, read_table, read_training, shorten_stretches
from tests.support.untidy import write

EPOCH = datetime(1970, 1, 1)


def days(*parts):
    return (datetime(*parts) - EPOCH) / timedelta(days=1)


@pytest.fixture
def column(table):
    """Reads cells, parted by |, as a column. The target shows the table's decimal mark, or none."""

    def read(cells, separator=";", target="1", **options):
        texts = [f'"{cell}"' if separator in cell else cell for cell in cells.split("|")]
        return table(column_text(texts, separator, target), **options)

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1,234.5|990|1,234,567", [1234.5, 990, 1234567]),
        ("1.234,5|1.050|0,5", [1234.5, 1050, 0.5]),
        ("1 234,5|1\u202f050|12", [1234.5, 1050, 12]),
        ("1'234.5|12,34,567.5", [1234.5, 1234567.5]),
        ("0,125|1,250", [0.125, 1.25]),
        ("(2.76)|3.5|(1,000.00)", [-2.76, 3.5, -1000]),
        ("2.76-|\u22123|+4|1e\u22122", [-2.76, -3, 4, 0.01]),
        ("12%|-2.5 %|(50%)|0", [0.12, -0.025, -0.5, 0]),
        ("$1,200.50|-$3|$-4|($5)|$ (6.00)|7", [1200.5, -3, -4, -5, -6, 7]),
        ("1.200,50 €|3 €", [1200.5, 3]),
        ("USD 12|USD 3.5", [12, 3.5]),
        ("1.5 kg|2 kg|3kg|4.5 kg", [1.5, 2, 3, 4.5]),
        ("12,-|1.200,- €|13,50", [12, 1200, 13.5]),
        ("$ -|$1.5k|$2M", [0, 1500, 2e6]),
        ("Rs. 1,20,000|Rs. 0.50", [120_000, 0.5]),
        ("1 200,50 kr.|5 kr.", [1200.5, 5]),
        ("%12|%5", [0.12, 0.05]),
        ("1.5D+03|2.5d-1|\u200e4", [1500, 0.25, 4]),
        ("1.5|-|None|.|\\N|n.a.|2", [1.5, *[None] * 5, 2]),
        ("２６．５|1", [26.5, 1]),
        ('1.5||NA|"NA"|n/a|?|NaN|null|2', [1.5, *[None] * 7, 2]),
    ],
)
@pytest.mark.parametrize("separator", ";,\t")
@pytest.mark.parametrize("repeats", [1, 100])
def test_numbers_as_people_write_them(column, monkeypatch, cells, values, separator, repeats):
    if "kg" not in cells or repeats == 1:  # a few repeated values with a unit are labels
        shorten_stretches(monkeypatch)
        found = column("|".join([cells] * repeats), separator)["x"]
        assert found == pytest.approx(values * repeats)


def test_a_unit_is_named_in_a_note(column):
    assert "in 'x', '12%' is read as 0.12" in column("12%|5%").notes


def test_a_placeholder_is_a_gap_only_among_numbers_or_dates(column, table):
    assert "'-' counts as missing" in column("1|-|2").notes
    assert column("1970-01-02|NaT|0000-00-00")["x"] == [1, None, None]
    for cells in "None|Mild|-", "None|unknown", "Na|K|Nan|Null":
        assert column(cells)["x"] == cells.split("|")
    assert table("x,y\n" + "1,None\n2,1\n3,2\n" * 3, task=None)["y"] == ["None", "1", "2"] * 3


@pytest.mark.parametrize(
    ("cells", "separator", "target"),
    [
        *[("1.050|990", separator, "1") for separator in ";,\t"],
        *[("1.050|990", ";", "0.5"), ("1.234|5", ";", "1"), ("1,050|990", ";", "1")],
        *[("1,234|2,345", separator, "1") for separator in ",\t"],
    ],
)
def test_decimals_or_thousands_is_a_doubt_that_an_option_settles(column, cells, separator, target):
    with pytest.raises(UserError, match=r"line 2, column 1 .* or thousands; give --decimal"):
        column(cells, separator, target)
    sign, digits = cells[1], float(cells[0] + cells[2:5])
    assert column(cells, separator, target, decimal=sign)["x"][0] == digits / 1000
    assert column(cells, separator, target, decimal=".,".replace(sign, ""))["x"][0] == digits


def test_money_with_three_decimals_is_a_doubt(column):
    with pytest.raises(UserError, match="or thousands; give --decimal"):
        column("€1.234|€2.345", ",")


@pytest.mark.parametrize(
    ("cells", "separator", "target", "first", "is_noted"),
    [
        ("1.050|990", ";", "0,5", 1050, True),
        ("1,050|990", "\t", "0.5", 1050, True),
        ("1,050|990", ",", "1", 1050, True),
        ("1,050|2,345", ";", "1", 1.05, True),
        ("1.050|2.345", ";", "1", 1.05, True),
        ("1,050|2,345", ";", "0,5", 1.05, False),
        ("1.050|2.345", ",", "1", 1.05, False),
        ("$1,050|$2,345", "\t", "1", 1050, True),
        ("1.463|8", ",", "1", 1.463, False),
    ],
)
def test_the_rest_of_the_table_may_settle_it(column, cells, separator, target, first, is_noted):
    found = column(cells, separator, target)
    assert (found["x"][0], "--decimal" in found.notes) == (first, is_noted)


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        ("1.5|2.5|3,5", "does not use '.' for decimals"),
        ("$1|$2|€3", "in the unit of"),
        ("1|2|3%", "in the unit of"),
        ("1|2|3 kg", "in the unit of"),
        ("1|2|(3", "not a number"),
        ("1|2|-(3)", "not a number"),
        ("1|2|<three", "not a number"),
        ("1|2|1_000", "not a number"),
        ("1|2|inf", "not a finite number"),
        ("2024-01-30|2024-01-31|2024-02-30|2024-03-01", "not a date"),
        ("30/01/2024|31/01/2024|02/14/2024|01/03/2024", "not a date or time in the order dmy"),
    ],
)
def test_a_cell_unlike_the_others_is_named(column, cells, problem):
    with pytest.raises(UserError, match=rf"line 4, column 1 \(x\): .*{problem}"):
        column(cells)


@pytest.mark.parametrize(
    "cells",
    [
        *["038|38|715", "250.0|250.00|401.9", "038.9|38.9|V45", "0|1|2|3+", "1st|2nd|3rd"],
        *["1.2.3|1.10.2", "1/1000|1/2000", "2019-20|2020-21", "1. White|2. Black", "18-25|26-35"],
        *["12345678901234567890|12345678901234567891", "1 Main 24|2 Oak 25"],
    ],
)
def test_codes_are_labels_as_written(column, cells):
    assert column("|".join([cells] * 4))["x"] == cells.split("|") * 4


def test_options_overrule_the_choice_between_numbers_and_labels(column):
    assert "--numeric" in column("038|38").notes
    assert column("038|38", numeric=["x"])["x"] == [38, 38]
    assert column("250|250.0|2", categorical=["x"])["x"] == ["250", "250.0", "2"]
    assert column("2.5|2.50|3.1|4.2|1|1.0")["x"] == [2.5, 2.5, 3.1, 4.2, 1, 1]


@pytest.mark.parametrize("repeats", [1, 100])
def test_a_quoted_na_is_a_label_and_a_bare_one_is_missing(column, monkeypatch, repeats):
    shorten_stretches(monkeypatch)
    found = column("|".join(['"EU"|"NA"|NA|""|"null"|None'] * repeats))["x"]
    assert found == ["EU", "NA", None, None, "null", "None"] * repeats


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ("male|NA|female|?|null|", ["male", None, "female", None, None, None]),
        ("EU|NA|AS|N/A|", ["EU", "NA", "AS", None, None]),
        ("F|NA|M", ["F", None, "M"]),
    ],
)
def test_quotes_around_every_cell_make_no_label_of_a_gap(
    table, monkeypatch, repeats, cells, labels
):
    shorten_stretches(monkeypatch)
    rows = "".join(f'"{cell}","1.5"\n' for cell in cells.split("|") * repeats)
    assert table(f'A title\n"x","y"\n{rows}')["x"] == labels * repeats


def test_quoted_row_numbers_leave_a_quoted_na_a_label(table):
    found = table('"","x","y"\n"1","NA","a"\n"2","Asia","b"\n', task="classification")
    assert found["x"] == ["NA", "Asia"]


def test_a_bare_na_among_abbreviations_draws_a_note(column):
    assert "NA is missing" in column("EU|NA|AS").notes
    assert not column("Europe|NA|Asia").notes


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-12-31", "2024/12/31", "2024.12.31", "20241231", "31/12/2024", "12/31/2024"],
        *["12/31/24", "31/12/24", "31-12-2024", "31.12.2024", "31.12.24", "31. 12. 2024"],
        *["31 Dec 2024", "31-DEC-24", "31DEC2024", "Dec 31 2024", "December 31st, 2024"],
        *["Tuesday, 31 December 2024", "2024-12-31 00:00:00", "2024年12月31日"],
        *["31. Dezember 2024", "31 déc. 2024", "31 de diciembre de 2024", "31st of December 2024"],
        *["2024. 12. 31.", "2024년 12월 31일", "2025-W01-2", "2024_12_31"],
    ],
)
def test_dates_in_the_usual_spellings(column, cell):
    found = column(f"{cell}||NA")
    assert (found["x"], found.dates) == ([days(2024, 12, 31), None, None], ["x"])


@pytest.mark.parametrize(
    ("cell", "parts"),
    [
        ("2024-12-31T18:30", (2024, 12, 31, 18, 30)),
        ("2024-12-31T18:30:15.25Z", (2024, 12, 31, 18, 30, 15, 250_000)),
        ("2024-12-31 18:30:00-08:00", (2024, 12, 31, 18, 30)),
        ("Tue, 31 Dec 2024 18:30:00 +0530", (2024, 12, 31, 18, 30)),
        ("12/31/2024 6:30 PM", (2024, 12, 31, 18, 30)),
        ("01.02.2024 12:05 a.m.", (2024, 2, 1, 0, 5)),
        ("12/31/2024 6:30:00\u202fPM", (2024, 12, 31, 18, 30)),
        ("2024-12-31 18:30:00 EST", (2024, 12, 31, 18, 30)),
        ("2024-12-31T18:30:00+01:00[Europe/Paris]", (2024, 12, 31, 18, 30)),
        ("Tue Dec 31 2024 18:30:00 GMT+0100 (CET)", (2024, 12, 31, 18, 30)),
        ("Tue Dec  3 18:30:00 UTC 2024", (2024, 12, 3, 18, 30)),
        ("31/Dec/2024:18:30:00 -0100", (2024, 12, 31, 18, 30)),
        ("31-DEC-24 06.30.00.000000 PM", (2024, 12, 31, 18, 30)),
        ("20241231T183000Z", (2024, 12, 31, 18, 30)),
        ("20241231183015", (2024, 12, 31, 18, 30, 15)),
        ("2024Q3", (2024, 7, 1)),
        ("Q2 2024", (2024, 4, 1)),
        ("Mar-24", (2024, 3, 1)),
        ("2024-03", (2024, 3, 1)),
        ("Mar 2024", (2024, 3, 1)),
        ("31/12/69", (1969, 12, 31)),
        ("18:30", (1970, 1, 1, 18, 30)),
        ("6 pm", (1970, 1, 1, 18)),
    ],
)
def test_times_zones_and_months(column, cell, parts):
    assert column(cell)["x"] == pytest.approx([days(*parts)], abs=1e-9)


def test_day_or_month_first_is_a_doubt_that_an_option_or_any_cell_settles(column, monkeypatch):
    shorten_stretches(monkeypatch)
    early = "01/01/2024|01/02/2024"
    with pytest.raises(UserError, match=r"line 3.*'01/02/2024' is ambiguous; give --date-order"):
        column(early)
    assert column(early, date_order="dmy")["x"][1] == days(2024, 2, 1)
    assert column(early, date_order="mdy")["x"][1] == days(2024, 1, 2)
    assert column(f"{early}|" * 200 + "01/13/2024")["x"][1] == days(2024, 1, 2)
    with pytest.raises(UserError, match="--date-order dmy or --date-order ymd"):
        column("24-01-01|24-01-31")


def test_a_year_of_two_digits_far_ahead_draws_a_note(column):
    assert "'13/05/45' is taken to start with 20" in column("13/05/71|13/05/45").notes
    assert not column("13/05/2045").notes


def test_another_column_may_show_the_order(table):
    assert table("from,to,y\n01/02/2024,13/02/2024,1\n")["from"] == [days(2024, 2, 1)]


@given(
    st.lists(st.datetimes(datetime(1900, 1, 2), datetime(2099, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(
        [
            "%Y-%m-%dT%H:%M:%S.%f%z",
            "%d/%m/%Y %H:%M:%S",
            "%b %d %Y %I:%M:%S %p",
            "%d.%m.%Y %H:%M",
            "%G-W%V-%u",
            "%c",
            "%Y%m%dT%H%M%S%z",
            "%A %d %B %Y",
        ]
    ),
    st.integers(-720, 720),
)
def test_dates_agree_with_strptime(path, moments, form, minutes):
    zone = timezone(timedelta(minutes=minutes))
    cells = [moment.replace(tzinfo=zone).strftime(form) for moment in moments]
    parsed = [datetime.strptime(cell, form) for cell in cells]
    expected = [each.replace(tzinfo=timezone.utc).timestamp() for each in parsed]
    found = read_table(write(path, column_text(cells)), date_order="dmy")["x"]
    assert [86400 * day for day in found] == pytest.approx(expected, rel=0, abs=1e-3)


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €"]),
    st.sampled_from(["-{}", "({})", "{}-"]),
)
def test_formatted_amounts_come_back(path, cents, marks, unit, negative):
    def formatted(value):
        text = unit.format(f"{abs(value) / 100:,.2f}".translate(str.maketrans(",.", marks)))
        return negative.format(text) if value < 0 else text

    found = read_table(write(path, column_text(map(formatted, cents), ";", "1")))["x"]
    assert found == [value / 100 for value in cents]


@pytest.mark.parametrize("name", ["Date", "sale_date", "OrderDate", "date of birth", "Kaufdatum"])
def test_serial_numbers_under_the_name_of_a_date_are_dates(table, name):
    text = f"{name},y\n45322,1\n,2\n36526.5,3\n"
    found = table(text)
    assert found[name] == [days(2024, 1, 31), None, days(2000, 1, 1, 12)]
    assert found.dates == [name] and "serial dates; --numeric" in found.notes
    assert table(text, numeric=[name])[name] == [45322, None, 36526.5]


@pytest.mark.parametrize(
    ("name", "cell"),
    [("salary", "45322"), ("candidate", "45322"), ("date", "1999"), ("paid to date", "$45322")],
)
def test_other_numbers_are_no_serial_dates(table, name, cell):
    assert not table(f"{name},y\n{cell},1\n{cell}.5,2\n").dates


def test_a_target_of_free_text_is_refused_beside_weights_too(path):
    rows = "".join(f"{n % 7},{1 + n % 2},case {n} notes\n" for n in range(1200))
    with pytest.raises(UserError, match="'y' has over 1000 different values"):
        read_training(write(path, "x,w,y\n" + rows), "y", roles={"weights": "w"})


@given(st.lists(st.timedeltas(timedelta(-900), timedelta(900)), min_size=1, max_size=5))
def test_durations_are_the_seconds_that_python_wrote(path, lengths):
    lengths = [timedelta(2), *lengths]
    found = read_table(write(path, column_text(map(str, lengths), ";")))["x"]
    assert found == pytest.approx([each.total_seconds() for each in lengths], abs=1e-6)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("30:15:00|-0:00:30|46:08", [108_900, -30, 2768]),
        ("-1 days +23:00:00|0 days 00:00:01.5|3 days", [-3600, 1.5, 259_200]),
        ("4|7|9|<1|> 20|≥65|<=3|70+", [4, 7, 9, 0.5, 20.5, 65, 3, 70]),
        ("0.2|0.31|0.5|<0.001", [0.2, 0.31, 0.5, 0.0005]),
        ("10%|20%|30%|<5%", [0.1, 0.2, 0.3, 0.045]),
        ("1|2|#DIV/0!|#NAME?", [1, 2, None, None]),
    ],
)
def test_durations_bounds_and_a_sheets_errors(column, cells, values):
    assert column(cells)["x"] == pytest.approx(values)


@pytest.mark.parametrize(
    ("cells", "count"),
    [
        ("<=50K|>50K", 2),
        ("AA|AA|AA|AA|Aa|Bb", 3),
        ("mW|MW", 2),
        ("A|a|B|b", 4),
        ("Polish|polish|German", 3),
        ("Oslo|Oslo|OSLO|Bergen", 2),
        ("Yes|yes|No|no", 2),
        ("M|M|M|M|M|M|m|F", 2),
    ],
)
def test_only_slips_of_case_are_folded(column, cells, count):
    assert len({*column("|".join([cells] * 10))["x"]}) == count


def test_a_targets_common_classes_stay_apart(table):
    found = table("x,y\n" + "1,Bill\n2,Bill\n3,bill\n4,other\n" * 10, task="classification")
    assert {*found["y"]} == {"Bill", "bill", "other"}


@pytest.mark.parametrize(
    ("name", "years", "expected"),
    [
        ("date of birth", [41, 55], [1941, 1955]),
        ("joined", [50, 66, 71, 5], [1950, 1966, 1971, 2005]),
        ("matures", [25, 45], [2025, 2045]),
    ],
)
def test_years_of_two_digits(table, name, years, expected):
    found = table(f"{name},y\n" + "".join(f"31 Dec {year:02},1.5\n" for year in years))
    assert found[name] == [days(year, 12, 31) for year in expected]


def test_postcodes_are_labels_or_else_get_a_hint(table):
    common = table("ZIP code,y\n" + "90210,1.5\n10001,2\n60614,3\n" * 5)
    assert common["ZIP code"][:2] == ["90210", "10001"] and "--numeric" in common.notes
    rare = table("postcode,y\n90210,1.5\n10001,2\n60614,3\n")
    assert rare["postcode"][0] == 90210 and "--categorical" in rare.notes
