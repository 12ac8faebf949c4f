import pytest

from orders.files.cells import BadCell, read_id, read_text, read_yes_no


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("17850.0", "17850"),
        ("17850,00", "17850"),
        ("007", "007"),
        ("'007", "007"),
        ('="007"', "007"),
        (" K-1\xa0", "K-1"),
        ("５５０１", "5501"),
        ("1,000", "1000"),
        ("5\xa0501", "5501"),
        ("1.000", "1.000"),
        ("1.10", "1.10"),
        ("5.501000e+03", "5501"),
        ("2E10", "2E10"),
        ("NULL", ""),
        ("<NA>", ""),
    ],
)
def test_an_id_is_read_as_it_was_before_a_spreadsheet_had_it(cell, expected):
    assert read_id(cell) == expected


@pytest.mark.parametrize("cell", ["8.1E+12", "1,23457E+11", "8E+12", "1.234567890123457E+15"])
def test_an_id_that_has_lost_digits_is_a_bad_cell(cell):
    with pytest.raises(BadCell, match="lost digits"):
        read_id(cell)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("Ines\xa0Carvalho ", "Ines Carvalho"), ("The\u0301o", "Théo"), ("Na", "Na"), ("NULL", "")],
)
def test_text_has_one_spelling(cell, expected):
    assert read_text(cell) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Yes", "TRUE", "y.", "1", "1.0", "Opted-in", "SUBSCRIBED", "Sí", "✔️", "ｙｅｓ"], True),
        (["No", "false", "0", "0.0", "opted out", "Unsubscribed", "nein", "Do not email"], False),
        (["", "n/a", "-", "unknown", "NOT_SUBSCRIBED", "pending"], None),
    ],
)
def test_yes_and_no_are_read_in_their_usual_spellings(cells, expected):
    assert [read_yes_no(cell) for cell in cells] == [expected] * len(cells)


@pytest.mark.parametrize("cell", ["maybe", "-1", "2", "0.1", "yes/no"])
def test_anything_else_is_neither_yes_nor_no(cell):
    with pytest.raises(BadCell, match="neither"):
        read_yes_no(cell)
