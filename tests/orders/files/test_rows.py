import pytest

from orders.files.records import Malformed
from tenants.base.refusals import Refusal
from tests.orders.files.helpers import cells_of

TABLES = {
    "orders": "name,id,date,total,note\nAl Berg,1,2026-07-02,5.00,\nBo Li,2,2026-07-03,7.50,gift\n",
    "customers": "name,phone,email\nAl Berg,5550101,a@example.test\nBo Li,5550102,b@example.test\n",
    "products": "sku,price,stock\nTEE-S,5.00,3\nMUG,7.50,4\n",
}


@pytest.mark.parametrize(
    ("kind", "ending"),
    [
        ("orders", "Total,,,12.50,"),
        ("orders", "TOTAL:,12.50"),
        ("orders", 'Grand total,2 orders,,"$1,012.50",USD'),
        ("orders", ",,Total,12.50,"),
        ("orders", ",,,12.50,Summe"),
        ("orders", "Total July,,,12.50,"),
        ("orders", "Store A Total,,,12.50,"),
        ("orders", ",,,12.50,"),
        ("orders", "Total,,,12.50,\nGenerated on 2026-08-01 by Al,,,,"),
        ("orders", "Exported at,,2026-08-01,,"),
        ("orders", "Page 1 of 1"),
        ("orders", "\nAll amounts are in US dollars,,,,"),
        ("orders", "Thank you for your business, and see you soon"),
        ("orders", "\nConfidential"),
        ("customers", "Total customers: 2,,"),
        ("customers", "Exported by,,al@example.test"),
        ("customers", "2 rows selected."),
        ("products", "Total,12.50,7"),
        ("products", "Prices include VAT"),
    ],
)
def test_totals_and_notes_under_the_table_are_footers(table_of, kind, ending):
    table = table_of(f"{TABLES[kind]}{ending}\n", kind)
    assert [line for line, _ in table.rows()] == [2, 3]
    assert table.skipped["footer"] == len(ending.strip().splitlines())


@pytest.mark.parametrize(
    ("kind", "row"),
    [
        ("orders", "Total Wine,3,03.04.2026,42.00,"),
        ("orders", "Total,3,2026-07-04,42.00,"),
        ("orders", "Total Wine,3,,42.00,"),
        ("orders", "Page 3 Cafe,3,2026-07-04,42.00,"),
        ("orders", "Source Ltd,,2026-07-04,42.00,"),
        ("orders", "# 1003,,2026-07-04,42.00,"),
        ("orders", "Cy Dahl,,,,"),
        ("orders", ",,,99.00,"),
        ("orders", "Cy Dahl;3;2026-07-04 10:00;42.00;thanks a lot"),
        ("customers", "Sum,5550103,"),
        ("customers", "Page Turner,5550103,"),
        ("customers", "Total,,total@example.test"),
        ("customers", "Cy Dahl,,"),
        ("customers", "Name,5550103,c@example.test"),
        ("products", "TOTAL-1,9.99,"),
        ("products", "Total Gym,49.99,5"),
        ("products", "ROW-1,9.99,"),
        ("products", "SUM,9.99,1"),
        ("products", "PEN,,"),
        ("products", "\nCAP"),
    ],
)
@pytest.mark.parametrize("is_last", [True, False])
def test_a_row_that_only_looks_like_a_footer_is_kept(table_of, kind, row, is_last):
    header, rows = TABLES[kind].split("\n", 1)
    text = f"{header}\n{rows}{row}\n" if is_last else f"{header}\n{row}\n{rows}"
    table = table_of(text, kind)
    assert len(cells_of(table)) == 3
    assert not table.skipped["footer"]


def test_every_line_of_a_paged_report_is_accounted_for(table_of):
    page = f"Sales report for July 2026\n\n{TABLES['orders']}Subtotal,,,12.50,\nPage 1 of 2\n"
    table = table_of(page + page.replace("name,id", "NAME, ID"))
    assert [line for line, _ in table.rows()] == [4, 5, 11, 12]
    assert table.skipped == {"title": 2, "blank": 2, "header": 1, "footer": 4}


def test_a_second_header_with_its_columns_swapped_refuses_the_file(table_of):
    table = table_of("id,customer id,date,total\n1,7,2026-07-02,5\ncustomer id,id,date,total\n")
    with pytest.raises(Refusal, match="Line 3 starts a second table"):
        cells_of(table)


ROW = ["2", "Bo", "2026-07-03", "7", ""]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('2,"Li, ""Bo""",2026-07-03,7,\n', [["2", 'Li, "Bo"', *ROW[2:]]]),
        ('2,Bo,2026-07-03,7,"a\r\n\r\nTotal,5"\n', [[*ROW[:4], "a\n\nTotal,5"]]),
        ('2,Bo,2026-07-03,7,12" pan\n', [[*ROW[:4], '12" pan']]),
        ('2, "Bo" ,2026-07-03,7,\n', [ROW]),
        ('1,"Al,2026-07-02,5,\n2,Bo,2026-07-03,7,\n', ["malformed", ROW]),
        ('1,"Al,2026-07-02,5,\n2,"Bo",2026-07-03,7,\n', ["malformed", ROW]),
        (
            '1,Al,2026-07-02,5,"big\n2,Bo,2026-07-03,7,\n2,Bo,2026-07-03,7,12"\n',
            ["malformed", ROW, [*ROW[:4], '12"']],
        ),
        ("2,Bo,2026-07-03,7\n", [ROW]),
        ("2,Bo,2026-07-03,7\n2,Bo,2026-07-03,7", [ROW, ROW]),
        ("2,Bo,2026-07-03,7", ["malformed"]),
        ("2,Bo,2026-07-03,1,234.50,gift\n", ["malformed"]),
        ("2,Bo,2026-07-03,1,234.50,\n", ["malformed"]),
    ],
)
def test_a_damaged_row_is_marked_and_harms_no_other(table_of, text, expected):
    sound = "2,Bo,2026-07-03,7,\n" * 3
    assert cells_of(table_of(f"id,name,date,total,note\n{sound}{text}"))[3:] == expected


def test_a_stray_separator_at_the_end_of_a_row_is_harmless(table_of):
    table = table_of("date,total\n2026-07-02,5\n2026-07-03,6,\n2026-07-04,7\n2026-07-05,8\n")
    assert [total for _, total in cells_of(table)] == ["5", "6", "7", "8"]


def test_a_row_is_numbered_by_the_line_that_it_starts_on(table_of):
    table = table_of('date,total,note\n2026-07-02,5,"a\nb"\n\n2026-07-03,6,\n')
    assert [line for line, _ in table.rows()] == [2, 5]


def test_a_file_in_which_every_quote_reopens_is_read_to_its_end(table_of):
    rows = list(table_of("date,total\n" + 'a","b\n' * 20_000).rows())
    assert [line for line, cells in rows if isinstance(cells, Malformed)] == [*range(2, 20_002)]
