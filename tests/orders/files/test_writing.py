import csv
import io

import pytest

from orders.files.cells import clean
from orders.files.writing import write_csv


def written(value):
    with write_csv([value], [[value]]) as file:
        (header,), (cell,) = csv.reader(io.StringIO(file.read().decode(), newline=""))
    assert header == cell
    return cell


@pytest.mark.parametrize(
    "value", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1+1", "\t=1", "\r=1", "＝1+1", "+16175550123"]
)
def test_a_cell_that_a_spreadsheet_would_run_stays_text_and_reads_back(value):
    assert written(value) == f"'{value}"
    assert clean(written(value)) == value.strip()


@pytest.mark.parametrize(
    ("value", "expected"),
    [(-5, "-5"), ("-8.00", "-8.00"), (None, ""), ('a,"b"\nc', 'a,"b"\nc'), ("Théo", "Théo")],
)
def test_other_cells_are_written_as_they_are(value, expected):
    assert written(value) == expected


def test_a_quarantined_id_in_excel_armour_reads_back_as_the_id():
    assert clean(written('="007"')) == "007"
