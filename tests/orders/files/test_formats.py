import gzip
import json
from datetime import date, datetime

import pytest

from tests.orders.files.helpers import cells_of, workbook, zipped

HEADER = ["Order ID", "Customer Name", "Order Date", "Order Total"]
ROWS = [["1", "Zoë Weiß", "2026-07-02", "12,50"], ["2", "Al", "2026-07-03", "7,25"]]
TEXT = "".join(";".join(row) + "\n" for row in [HEADER, *ROWS])
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]

SPELLINGS = {
    "plain": TEXT,
    **{name: TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "cr": TEXT.replace("\n", "\r"),
    "crlf twice": TEXT.replace("\n", "\r\r\n"),
    "no last line end": TEXT.rstrip(),
    "DOS end mark": TEXT + "\x1a",
    "NUL padding": TEXT.replace("Al;", "Al\0\0;"),
    **{repr(mark): TEXT.replace(";", mark) for mark in ("\t", "|", "~", " ; ", "; ")},
    "sep line": "sep=;\n" + TEXT,
    "quoted": "".join('"' + '", "'.join(row) + '"\n' for row in [HEADER, *ROWS]),
    "titles": "Orders, spring 2026\nStore:;A\nDate:;2026-08-01\n\n" + TEXT,
    "many titles": "".join(f"# line {n}\n" for n in range(70)) + TEXT,
    "group names": "Order;;Sale;Money\n" + TEXT,
    "code fence": f"```csv\n{TEXT}```\n",
    "gzip": gzip.compress(TEXT.encode()),
    "zip": zipped({"a/orders.csv": TEXT, "__MACOSX/a/._orders.csv": "x", "about.pdf": "x"}),
    "json lines": "\n".join(map(json.dumps, OBJECTS)) + "\n\n",
    "json array": json.dumps(OBJECTS, indent=2),
    "wrapped json": json.dumps({"orders": OBJECTS}),
    "xlsx": workbook({"Orders": [["Orders"], [], HEADER, *ROWS]}),
    "zipped xlsx": zipped({"orders.xlsx": workbook({"Orders": [HEADER, *ROWS]})}),
    "gzipped xlsx": gzip.compress(workbook({"Orders": [HEADER, *ROWS]})),
    "left aligned": "".join("".join(c.ljust(16) for c in row) + "\n" for row in [HEADER, *ROWS]),
    "right aligned": "".join("".join(c.rjust(16) for c in row) + "\n" for row in [HEADER, *ROWS]),
    "two spaces": TEXT.replace(";", "  "),
}


@pytest.mark.parametrize("kind", ["orders", None])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table_with_or_without_known_headers(
    table_of, spelling, kind
):
    table = table_of(SPELLINGS[spelling], kind)
    assert table.header == HEADER
    assert cells_of(table) == ROWS


def test_the_table_says_what_was_detected(table_of):
    assert table_of(zipped({"july.csv": TEXT.encode("cp1252")})).detected == {
        "format": "delimited",
        "separator": ";",
        "packing": "zip",
        "member": "july.csv",
        "encoding": "cp1252",
    }


def test_joined_files_may_each_have_a_byte_order_mark(table_of):
    assert cells_of(table_of(TEXT.encode("utf-8-sig") * 3)) == ROWS * 3


@pytest.mark.parametrize("header", ["Email Address", "Customer ID"])
def test_a_single_column_is_not_split_at_its_spaces(table_of, header):
    table = table_of(f"{header}\na@example.test\nb@example.test\n", "customers")
    assert table.header == [header]
    assert cells_of(table) == [["a@example.test"], ["b@example.test"]]


def test_a_known_word_in_a_footer_is_not_taken_for_the_header(table_of):
    table = table_of("Beleg,Wann,Wieviel\n1,2026-07-02,5.00\nTotal,,5.00\n")
    assert table.header == ["Beleg", "Wann", "Wieviel"]


def test_a_row_of_units_gives_its_currency_to_the_header(table_of):
    table = table_of("id,date,qty,price\n,,pcs,EUR\n1,2026-07-02,2,5.00\n")
    assert table.header == ["id", "date", "qty", "price (EUR)"]
    assert cells_of(table) == [["1", "2026-07-02", "2", "5.00"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(
            "Sales for July\n\n"
            "Order  Customer Name     Total  Date\n"
            "-----  -------------  --------  ----------\n"
            "1      Ines Carvalho  1,234.50  2026-07-02\n"
            "2                         5.00  2026-07-03\n"
            "3      Al  Berg           7.00\n"
            "\nPrinted for the owner of the shop\n",
            [
                ["1", "Ines Carvalho", "1,234.50", "2026-07-02"],
                ["2", "", "5.00", "2026-07-03"],
                ["3", "Al  Berg", "7.00", ""],
            ],
            id="blank cells",
        ),
        pytest.param(
            " order_id customer_id        placed_at  total status\n"
            "     1001          a1 2026-07-02 10:00   42.0   paid\n"
            "     1002             2026-07-03 11:00 118.25   paid\n",
            [
                ["1001", "a1", "2026-07-02 10:00", "42.0", "paid"],
                ["1002", "", "2026-07-03 11:00", "118.25", "paid"],
            ],
            id="one space apart",
        ),
        pytest.param(
            "   order_id        date  total\n"
            "0      1001  2026-07-02   42.0\n"
            "1      1002  2026-07-03   18.5\n",
            [["0", "1001", "2026-07-02", "42.0"], ["1", "1002", "2026-07-03", "18.5"]],
            id="numbered rows",
        ),
        pytest.param(
            "Order Total  Date        Full name\n5.00 USD     2026-07-02  Al Berg\n",
            [["5.00 USD", "2026-07-02", "Al Berg"]],
            id="as many words as the header",
        ),
        pytest.param(
            "id\tdate\t\ttotal\n1\t2026-07-02\t42.0\n2\t2026-07-03\t18.5\n",
            [["1", "2026-07-02", "42.0"], ["2", "2026-07-03", "18.5"]],
            id="lined up with tabs",
        ),
        pytest.param(
            'id name date total\n1 "Al Berg" 2026-07-02 4\n22 Bo 2026-07-03 18.5\n',
            [["1", "Al Berg", "2026-07-02", "4"], ["22", "Bo", "2026-07-03", "18.5"]],
            id="single spaces",
        ),
        pytest.param(
            " id |    date    | total\n----+------------+------\n"
            "  1 | 2026-07-02 |  42.0\n(1 row)\n",
            [["1", "2026-07-02", "42.0"]],
            id="psql",
        ),
        pytest.param(
            "order_id     customer_id     placed_at     total     status\n"
            "10000     Bo     2026-07-02 10:00     5.00     paid\n",
            [["10000", "Bo", "2026-07-02 10:00", "5.00", "paid"]],
            id="runs of spaces that only seem to line up",
        ),
        pytest.param(
            "Date        Qty   Order ID   Total         Sales Rep\n"
            "2026-07-23         1        1000       17.50       Jo Ann\n"
            "2026-07-23     1       1001        281.50         Jo Ann\n",
            [
                ["2026-07-23", "1", "1000", "17.50", "Jo Ann"],
                ["2026-07-23", "1", "1001", "281.50", "Jo Ann"],
            ],
            id="runs of spaces that would leave cells blank",
        ),
        pytest.param(
            "Beleg Nr     Wer kauft        Wann genau      Wie viel\n"
            "1000    Al Berg   2026-07-02 10:00    15.00\n"
            "1001  Ines de Carvalho  2026-07-02 10:00  5.00\n"
            "1002  2026-07-02 10:00  7.00\n",
            [
                ["1000", "Al Berg", "2026-07-02 10:00", "15.00"],
                ["1001", "Ines de Carvalho", "2026-07-02 10:00", "5.00"],
                "malformed",
            ],
            id="runs of spaces under unknown names of two words",
        ),
    ],
)
def test_printed_columns_are_read_by_where_they_stand(table_of, text, expected):
    assert cells_of(table_of(text)) == expected


def test_json_lines_keep_numbers_as_written_and_flatten_objects(table_of):
    table = table_of(
        '{"items": [{"a": "b"}], "id": 12345678901234567890, "total": 0.10}\n'
        '{"id": 2, "customer": {"email": "a@example.test"}, "total": null}\n'
        '{"id": 3, "tot\n'
        '{"id": "Total", "total": 5}\n'
    )
    assert table.header == ["items", "id", "total", "customer.email"]
    assert [line for line, _ in table.rows()] == [1, 2, 3, 4]
    assert cells_of(table) == [
        ['[{"a": "b"}]', "12345678901234567890", "0.10", ""],
        ["", "2", "", "a@example.test"],
        "malformed",
        ["", "Total", "5", ""],
    ]


def test_a_json_array_may_be_one_line_longer_than_any_row(table_of):
    table = table_of(json.dumps([{"id": n, "note": "x" * 1000} for n in range(1200)]))
    assert len(cells_of(table)) == 1200


@pytest.mark.parametrize("date_1904", [False, True])
def test_a_workbook_gives_its_numbers_and_dates_as_they_are_meant(table_of, date_1904):
    rows = [
        ["id", "date", "total", "consent"],
        [8100000000001, date(2026, 7, 2), 0.1 + 0.2, True],
        ["007", datetime(2026, 7, 3, 23, 30), 1234, False],
    ]
    assert cells_of(table_of(workbook({"Orders": rows}, date_1904=date_1904))) == [
        ["8100000000001", "2026-07-02", "0.3", "True"],
        ["007", "2026-07-03T23:30:00", "1234", "False"],
    ]


def test_an_error_cell_in_a_workbook_keeps_its_error(table_of):
    def divide(book):
        book.worksheets()[0].write_formula("D2", "=1/0", None, "#DIV/0!")

    table = table_of(workbook({"Orders": [HEADER, *ROWS]}, finish=divide))
    assert cells_of(table) == [[*ROWS[0][:3], "#DIV/0!"], ROWS[1]]


def test_a_table_may_start_anywhere_on_its_sheet_and_keeps_the_row_numbers(table_of):
    table = table_of(workbook({"Orders": [HEADER, ROWS[0], [], ROWS[1]]}, corner=(4, 2)))
    assert table.header == HEADER
    assert list(table.rows()) == [(6, ROWS[0]), (8, ROWS[1])]


def test_the_sheet_with_the_table_is_chosen_and_the_others_are_named(table_of):
    sheets = {"About": [["Total", 5]], "Empty": [], "Blank form": [HEADER], "July": [HEADER, *ROWS]}
    table = table_of(workbook(sheets))
    assert cells_of(table) == ROWS
    assert table.detected["unused_sheets"] == "About, Blank form"


def test_a_format_on_a_far_off_empty_cell_does_not_count_against_the_limits(table_of):
    def paint(book):
        book.worksheets()[0].write_blank("XFD1048576", None, book.add_format({"bold": True}))

    assert cells_of(table_of(workbook({"Orders": [HEADER, *ROWS]}, finish=paint))) == ROWS


@pytest.mark.parametrize("kind", ["orders", None])
def test_an_ad_report_opens_without_its_titles_and_totals(table_of, kind):
    report = (
        "Campaign report\n1 March 2026 - 31 March 2026\n"
        "Campaign status\tCampaign\tBudget\tCurrency code\tImpr.\tCost\tSearch impr. share\n"
        'Enabled\tTotal Look\t25.00\tUSD\t"30,500"\t812.34\t< 10%\n'
        'Paused\tBrand\t --\tUSD\t"5,000"\t201.67\t --\n'
        'Total: Campaigns\t --\t --\tUSD\t"35,500"\t1014.00\t< 10%\n'
        'Total: Account\t\t\tUSD\t"35,500"\t1014.00\t\n'
    )
    table = table_of(report.encode("utf-16"), kind)
    assert table.header[:2] == ["Campaign status", "Campaign"]
    assert [row[1] for row in cells_of(table)] == ["Total Look", "Brand"]
    assert table.skipped == {"title": 2, "footer": 2}
