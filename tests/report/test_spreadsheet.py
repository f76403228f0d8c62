import csv
import io

import pytest

from fbmpy.report.spreadsheet import csv_text


@pytest.mark.parametrize("separator", [",", ";", "\t", "\r", "\n", "\r\n"])
def test_nothing_in_a_cell_starts_another(separator):
    row = [f"a{separator}=1+1", "b"]
    text = csv_text([row])
    assert text.startswith(f'"{row[0]}",')
    assert list(csv.reader(io.StringIO(text, newline=""))) == [row]
