"""Named tables: every case is found, nothing else becomes one, and what is skipped is named."""

import csv
import gzip
import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.data.files.cells import ArrowCells
from fbmpy.data.files.table import open_table
from fbmpy.errors import UserError
from tests.support.reading import read_table, shorten_stretches
from tests.support.untidy import FORMS, write

HEADER = "town,größe,y\n"
BODY = "Ely,1.5,-2.25\nBern,1250.5,3\nOslo,0.125,1e-3\n"
COLUMNS = {"town": ["Ely", "Bern", "Oslo"], "größe": [1.5, 1250.5, 0.125], "y": [-2.25, 3, 1e-3]}


def repeated(times):
    return {name: cells * times for name, cells in COLUMNS.items()}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("repeats", [1, 70])
def test_untidy_forms_read_as_the_clean_file(table, monkeypatch, form, repeats):
    shorten_stretches(monkeypatch)
    text = FORMS[form](HEADER + BODY * repeats)
    if form == "comments":  # among text, such a line is a row
        text = text.replace("# 1,2,3", "# 1,2")
    assert table(text).columns == repeated(repeats)


@pytest.mark.parametrize(
    "title",
    [
        *["Results\n", "Run 7, May 2024\n\n", "Survey,,\n2024-01-31,,\n,,\n", "a; b; c; d\n"],
        *["sep=,\n", "Place,Values,\n", "Rows,3\nBy,Ann\n", "y\n", "y against size\n", "```csv\n"],
        "# a, b, c\n" * 150,
    ],
)
@pytest.mark.parametrize("separator", ",;\t")
def test_what_stands_above_the_header_is_skipped_and_named(table, title, separator):
    found = table((title + HEADER + BODY).replace(",", separator))
    assert found.columns == COLUMNS
    assert "skipped the heading on line" in found.notes


@pytest.mark.parametrize(
    "units", [",m²,$", "-,kg,-", "name,[cm],%", "---,---,---", "-,-,-", ",-,-", "str,float,float"]
)
def test_a_row_of_units_is_no_case(table, units):
    found = table(f"{HEADER}{units}\n{BODY}")
    assert (found.columns, found.lines) == (COLUMNS, [3, 4, 5])
    assert "heading on line 2" in found.notes


def test_a_first_row_of_dashes_is_a_case_if_dashes_are_gaps(table):
    assert table(f"{HEADER},-,-\n{BODY}Ely,-,2\n").lines == [2, 3, 4, 5, 6]


def test_pandas_names_its_index_below_a_tall_header(table):
    found = table(f",größe,y\n,mean,mean\ntown,,\n{BODY}")
    assert (found.columns, found.lines) == (COLUMNS, [4, 5, 6])


@pytest.mark.parametrize(
    ("text", "target", "names"),
    [
        ("4000,3998,3996,y\n1.5,2,3,4\n", "y", ["4000", "3998", "3996", "y"]),
        ("400.5,401.5,y\n1.5,2,3\n", "y", ["400.5", "401.5", "y"]),
        ("Sales\n2021,2019,2020\n1.5,2,3\n", "2020", ["2021", "2019", "2020"]),
        ("0,1,2\n1,0,2\n0,1,1\n", "2", ["0", "1", "2"]),
        ("#,Town,y\n#1,Ely,2\n", "y", ["#", "Town", "y"]),
        ("#id,x,y\n1,2,3\n", "id", ["x", "y", "#id"]),
        ("# made by hand\n# x,y\n1,2\n", "y", ["# x", "y"]),
        ("# x y\n1 2\n3 4\n", "y", ["x", "y"]),
        ("y,tags\n1,a;b\n2,c;d\n", "y", ["tags", "y"]),
        ('"two\nlines",y\n1,2\n', "y", ["two\nlines", "y"]),
        ("y\nSt Ives\nNew York\n", "y", ["y"]),
        ("| x | y |\n|---|---|\n| 1 | 2 |\n", "y", ["column 1", "x", "y"]),
    ],
)
def test_headers_of_every_kind(table, text, target, names):
    assert [*table(text, target, task=None).columns] == names


@pytest.mark.parametrize(
    "text",
    [
        '"x" "y"\n"7" 1.5 2\n"3" 2.5 4\n',
        "x\ty\nAnn\t1.5\t2\nBo\t2.5\t4\n",
        '"x","y"\n"a",1.5,2\n"b",2.5,4\n',
        '"x";"y"\n"1";1,5;2\n"2";2,5;4\n',
        '"x" "y"\n"7" 1.5 2\n"7.1" 2.5 4\n',
        '"","x","y"\n"1",1.5,2\n"2",2.5,4\n',
    ],
)
def test_row_names_as_r_writes_them(path, text):
    with open_table(write(path, text), ["y"]) as opened:
        assert opened.row_names == 0
    found = read_table(path)
    assert (found["x"], found["y"]) == ([1.5, 2.5], [2, 4])


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('"y"\n"1" 0.5\n"2" 1.5\n', [0.5, 1.5]),
        ("y\n1,5\n2,5\n", [1.5, 2.5]),
        ('y\n1\n""\n3\n', [1, None, 3]),
    ],
)
def test_a_table_of_one_column(table, text, cells):
    assert table(text)["y"] == cells


@pytest.mark.parametrize(
    ("row", "kind"),
    [
        *[("", "an empty row"), (",,", "an empty row"), (" ", "an empty row")],
        *[("# checked", "a comment"), ("#checked", "a comment"), ("# checked,,", "a comment")],
        *[(HEADER[:-1], "a repeated heading"), ('\ufeff"TOWN",Größe ,y', "a repeated heading")],
        *[("---+---+---", "a rule"), ("----,-----,---", "a rule"), ("===,===,===", "a rule")],
        ("Subtotal,75127.5,45.06", "a total"),
    ],
)
def test_what_is_no_case_is_named_wherever_it_stands(table, monkeypatch, row, kind):
    shorten_stretches(monkeypatch)
    found = table(f"{HEADER}{BODY * 60}{row}\n{BODY * 60}")
    assert found.columns == repeated(120)
    assert found.lines == [*range(2, 182), *range(183, 363)]
    assert found.notes.endswith(f"skipped {kind} on line 182")


@pytest.mark.parametrize("start", ["# 12 Elm St", "## x", "#7", "#"])
@pytest.mark.parametrize("position", [0, 3])
def test_a_row_may_start_with_a_hash(table, start, position):
    rows = BODY.splitlines(keepends=True)
    rows.insert(position, f"{start},5,6\n")
    assert table(HEADER + "".join(rows))["town"][position] == start


@pytest.mark.parametrize(
    "footer",
    [
        *["Total,2504.25,1.502", "TOTAL:,,1.502", "Grand Total,2504.3,"],
        *["Yhteensä,2504.25,1.502", "Summe,2504.25,0.2503", "Average,417.375,0.2503"],
        "Total,2504.25,1.502\nMax,1250.5,3\n\nSource: a survey",
        *["\nPrepared by Ann,,", "(6 rows)", "```", "END", "\x1a", "* provisional,,"],
        *["\nNotes:,,\n1. Provisional,,", "\nGenerated,2024-01-05", "\nIn kg, net, dry, each"],
        *["Overall,417,0.25", "Count,6,6", "Mean,400,0\nSD,600,2", "_____\n(C) An office,,"],
        *["Source: an office, 2024", "Total,1.502", "Generated on 5 January 2024,,"],
    ],
)
def test_totals_and_footnotes_below_the_table_are_no_cases(table, footer):
    found = table(f"{HEADER}{BODY * 2}{footer}\n")
    assert found.columns == repeated(2)
    assert "skipped a" in found.notes


def test_a_footer_is_found_above_any_number_of_empty_rows(table, monkeypatch):
    shorten_stretches(monkeypatch, 1024)
    found = table(f"{HEADER}{BODY * 100}Source: a survey,,\n" + ",,\n" * 2000)
    assert found.columns == repeated(100)


def test_totals_of_sections_and_at_the_top_are_no_cases(table):
    section = BODY + "North total,1252.125,0.751\n"
    assert table(f"{HEADER}{section * 2}Total,2504.25,1.502\n").columns == repeated(2)
    assert table(f"{HEADER}Total,1252.125,0.751\n{BODY}").columns == COLUMNS


def test_a_total_needs_its_label_and_its_numbers_though_those_may_be_out_of_date(table):
    assert table(f"{HEADER}{BODY * 4}Total,5100,3.2\n").columns == repeated(4)
    for last, doubt in (
        (",2504.25,1.502", "no label"),
        ("Total,,9", "no sum"),
        ("Media,1,9", "no sum"),
    ):
        found = table(f"{HEADER}{BODY * 2}{last}\n")
        assert len(found["y"]) == 7 and doubt in found.notes


def test_a_total_may_sum_only_one_of_its_columns(table):
    body = "a,.3,.5,.2,1\nb,.8,.7,.4,2\nc,.5,.1,.9,4\nd,.1,.3,.5,9\n"
    assert table(f"g,r,s,t,y\n{body}Total,.6,.33,.58,16\n")["y"] == [1, 2, 4, 9]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("header", ["y", "x,y", "name,y"])
def test_a_series_that_doubles_has_no_total(table, header, order):
    doses = [0.25 * 2**n for n in range(15)][::order]
    form = header.replace("name", "run").replace("x", "{0}").replace("y", "{0}")
    assert table("\n".join([header, *map(form.format, doses)]))["y"] == doses


@given(st.randoms(use_true_random=True), st.sampled_from([(-1, 1), (0, 1), (-2, -1, 0, 1, 2, 3)]))
def test_no_case_is_a_total_by_chance(path, random, values):
    width, count = random.randint(1, 3), random.randint(3, 30)
    rows = [[random.choice(["", "a", "b"]), *random.choices(values, k=width)] for _ in range(count)]
    lines = (",".join(map(str, row)) + "\n" for row in [["g", *"yzw"[:width]], *rows])
    assert len(read_table(write(path, "".join(lines))).lines) == count


@pytest.mark.parametrize("row", ["Rio de Janeiro,,", "\nEly,,", "-,-,-", "Ely,,\nNew York,,"])
def test_a_last_row_with_gaps_is_a_case(table, row):
    assert len(table(f"{HEADER}{BODY * 2}{row}\n").lines) == 6 + len(row.strip().splitlines())


@pytest.mark.parametrize("separator", ":~^\x01")
def test_a_rare_separator_is_found_by_the_header(table, separator):
    assert table((HEADER + BODY).replace(",", separator)).columns == COLUMNS


def test_a_header_may_take_several_rows(table):
    assert table(f"{HEADER}name,m,kg\n,Avg,Sum\n{BODY}").columns == COLUMNS
    found = table(",2023,,2024,\ny,a,b,a,b\n1,2,3,4,5\n")
    assert [*found.columns] == ["a 2023", "b 2023", "a 2024", "b 2024", "y"]


def test_a_total_is_found_in_a_column_of_numbers_and_in_any_spelling(table):
    found = table('year;y\n2020;"1.000,50 €"\n2021;"2.000,25 €"\nGesamt;"3.000,75 €"\n')
    assert found.columns == {"year": [2020, 2021], "y": [1000.5, 2000.25]}


@pytest.mark.parametrize("label", ["Total", "Average", "Max"])
def test_a_case_may_be_called_total(table, label):
    found = table(f"{HEADER}{BODY * 2}{label},7,8\n")
    assert found["town"][-1] == label
    assert ("line 8 says 'Total', but is no sum" in found.notes) == (label == "Total")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.5,2,3\n4,5,6\n", "line 1: expected a header"),
        ("x,y,x\n1,2,3\n", r"line 1, column 3 \(x\): column 1 has the same name"),
        ("x,y\n", "no rows"),
        ("x,z\n1,2\n", "has no column 'y'; it has 'x', 'z'"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", "is an .xls workbook"),
        (b"\xfd7zXZ\0", "packed by xz"),
        ("x,z\n1,y\n2,n\n3,y\n", "has no column 'y'"),
        ("x y z\n1 2 3\n4 5 6\n1 2 3 4\n", "line 4, column 4: the row has 4 fields"),
        ("x,y\n7,5,2\n3,5,4\n", "line 2, column 3: the row has 3 fields"),
        (HEADER + BODY + "Ely,2\n" + BODY, "line 5, column 3 .*ends after 2 fields"),
        (HEADER + "Re: Ely,1,2\n" * 3 + "Re: Bern,2\n", "line 5, column 3 .*ends after 2 fields"),
        (HEADER + BODY + "Ely\n", "line 5, column 2 .*ends after 1 field"),
        (HEADER + BODY + "y,town,größe\n" + BODY, "line 5.*another order"),
        (HEADER + '"Ely,1,2\n"Bern",3,4\n', "line 2: a quotation mark"),
        (HEADER + BODY + 'Ely,1,"2\n', "line 5: a quotation mark"),
    ],
)
def test_a_broken_table_gets_a_message(table, text, message):
    with pytest.raises(UserError, match=message):
        table(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("word", ["±", "°C", "€", "½ naïve", "±µ²×§ charset=cp1252"])
def test_text_is_decoded_wherever_its_first_accent_falls(table, monkeypatch, encoding, word):
    shorten_stretches(monkeypatch, 64)
    found = table(("x,y\r\n" + "plain,1\r\n" * 30 + f"{word},2\r\n" * 30).encode(encoding))
    assert found["x"] == ["plain"] * 30 + [word] * 30


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1251", "да"), ("shift_jis", "表"), ("shift_jis", "、"), ("cp1252", "é"), ("gbk", "中")],
)
def test_another_encoding_needs_its_option(table, encoding, word):
    content = f"x,y\n{word},1\n".encode(encoding)
    assert table(content, encoding=encoding)["x"] == [word]
    with pytest.raises(UserError, match=r"line 2: a byte is not utf-8 text.*--encoding"):
        table(content)


def test_one_stray_byte_is_named_and_changes_no_other_letter(table, monkeypatch):
    shorten_stretches(monkeypatch, 64)
    with pytest.raises(UserError, match=r"line 32: a byte is not utf-8 text.*--encoding"):
        table(("x,y\n" + "größe,1\n" * 30).encode() + b"caf\xe9,2\n")


@pytest.mark.parametrize(
    ("unit", "megabytes", "limit"),
    [("\n", 8, "2,000,000 blank lines"), (" " * 1023 + "\n", 80, "64 MB"), ("1,", 20, "16 MB")],
    ids=["blank lines", "lines of blanks", "one row"],
)
def test_limits_are_named_before_the_file_ends(table, unit, megabytes, limit):
    member = gzip.compress(unit.encode() * ((1 << 20) // len(unit)))
    with pytest.raises(UserError, match=f"limit of .*{limit}"):
        table(gzip.compress(b"x,y\n1,2\n") + member * megabytes + b"damaged from here on")


def test_a_first_cell_may_be_longer_than_the_sample(table):
    essay = "some more words\n" * 100_000
    assert table(f'x,y\n"{essay}",1\nshort,2\n')["y"] == [1, 2]


@pytest.mark.parametrize("line", ['word, "word";', "some more words", "a\tword|or|two"])
def test_a_cell_of_140_kb_is_ordinary(table, line):
    essay = f"{line}\n" * 10_000 + "end"
    quoted = essay.replace('"', '""')
    found = table(f'x,y\n"{quoted}",1\nshort,2\n')
    assert (found["x"], found.lines) == ([" ".join(essay.split()), "short"], [2, 10_003])


@pytest.mark.parametrize(
    "row", ['1.5,"Paris, TX",2\n', '1.5, "Total", 2,\n', '1.5,"St\nIves",2\n\n,,\n']
)
def test_long_files_go_through_arrow_in_constant_memory(path, monkeypatch, row):
    shorten_stretches(monkeypatch, 4096)

    def peak(rows):
        name = write(path, "x,town,y\n" + row * rows)
        tracemalloc.start()
        with open_table(name, ["y"]) as opened:
            fast = sum(len(each) for each in opened if isinstance(each.columns[0], ArrowCells))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert fast > rows - 800
        return most

    peak(1000)  # loads what is needed
    assert peak(10_000) < 1.5 * peak(2000)


CELLS = st.sampled_from(["a", "b c", "", "NA", "x,y", 'say "hi"', "two\nlines", "é;", "#1", "038"])


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=30),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([64, 256, 1 << 20]),
)
def test_what_the_csv_module_writes_comes_back_with_its_lines(path, odd, separator, quoting, size):
    rows = [["p", "q", "1"]] * 110 + [[*cells, "2"] for cells in odd] + [["p", "q", "1"]] * 20
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([["u", "v", "y"], *rows])
    with pytest.MonkeyPatch.context() as patch:
        shorten_stretches(patch, size)
        with open_table(write(path, text.getvalue()), ["y"]) as opened:
            chunks = list(opened)
    found = [[*row] for chunk in chunks for row in zip(*map(chunk.text, range(3)), strict=True)]
    assert found == rows
    heights = [1 + "".join(row).count("\n") for row in rows]
    starts = 2 + np.cumsum([0, *heights[:-1]])
    np.testing.assert_array_equal(np.concatenate([chunk.lines for chunk in chunks]), starts)


PIECES = [
    *["1", "2.5", "3,500", "-", "e", "x", "y", "NA", "Total", "1/2/03", "4:05", "%", "$", "(", ")"],
    *['"', "#", ",", ",", ";", "\t", " ", "\n", "\n", "\r"],
]


@given(
    st.sampled_from(["", "x,y\n", "y;x\n", "x y\n"]),
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text(),
)
def test_any_file_gives_columns_or_a_message(path, header, text):
    try:
        found = read_table(write(path, header + text))
    except UserError as error:
        assert "t.csv" in str(error)
    else:
        assert {len(cells) for cells in found.columns.values()} == {len(found.lines)}


@pytest.mark.parametrize("padding", ["", ",,"])
def test_joined_files_keep_none_of_their_titles_and_notes(table, padding):
    files = [f"Run {n}{padding}\n{HEADER}{BODY}Source: log {n}{padding}\n" for n in (1, 2)]
    found = table("".join(files))
    assert found.columns == repeated(2)
    assert "repeated heading on lines 7 to 8" in found.notes
    assert "footnote on lines 6, 12" in found.notes


def test_a_case_with_gaps_above_a_repeated_header_stays(table):
    assert len(table(f"{HEADER}{BODY}Ely,,\n{HEADER}{BODY}").lines) == 7


@pytest.mark.parametrize("header", ["г,цена", "±,°"])
def test_a_name_that_a_guessed_encoding_hides_brings_up_the_option(table, header):
    with pytest.raises(UserError, match="give --encoding"):
        table(f"{header}\n1,2\n".encode("cp1251"), "цена")
