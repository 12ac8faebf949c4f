import gzip
from datetime import date
from pathlib import Path

import pytest

from orders.models import Customer, Order, QuarantinedRow
from tenants.base.refusals import Refusal
from tests.orders.files.helpers import workbook, zipped
from tests.orders.imports.helpers import outcome, table, totals
from tests.support.shop import command

XLS = Path(__file__).parents[1].joinpath("files", "orders.xls").read_bytes()
HEADER = ["id", "date", "sku", "price"]
JULY = [[1, "2026-07-01", "A", 5], [1, "2026-07-01", "B", 6]]
AUGUST = [[2, "2026-08-01", "A", 7], [3, "soon", "A", 7]]


def ods(rows):
    body = "".join(f"<table:table-row{repeat}>{cells}</table:table-row>" for repeat, cells in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Orders">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def cell(kind, value):
    attribute = {"string": "string-value", "date": "date-value", "float": "value"}[kind]
    return f'<table:table-cell office:value-type="{kind}" office:{attribute}="{value}"/>'


ODS_ROWS = [
    ("", "".join(cell("string", name) for name in ("id", "date", "total"))),
    ("", cell("float", 17850) + cell("date", "2026-03-04") + cell("float", 12.5)),
    (
        ' table:number-rows-repeated="1048574"',
        '<table:table-cell table:number-columns-repeated="1024"/>',
    ),
]


@pytest.mark.parametrize(
    ("content", "kind"),
    [(XLS, "xls"), (gzip.compress(XLS), "xls"), (ods(ODS_ROWS), "ods")],
    ids=["xls", "gzipped xls", "ods"],
)
def test_older_and_open_workbooks_are_read(shop, content, kind):
    assert shop.load(content).detected["format"] == kind
    order = Order.objects.get()
    assert (order.number, str(order.placed_on), order.total_minor) == ("17850", "2026-03-04", 1250)


def test_an_ods_with_a_far_off_cell_is_refused(shop):
    far = '<table:table-cell table:number-columns-repeated="900"/>' + cell("float", 1)
    with pytest.raises(Refusal, match="as CSV"):
        shop.load(ods([*ODS_ROWS, ("", far)]))


def test_a_formula_that_failed_is_not_a_blank(shop):
    def finish(book):
        book.worksheets()[0].write_formula("E2", "=1/0", None, "#DIV/0!")
        book.worksheets()[0].write_formula("F3", "=#REF!", None, "#REF!")

    rows = [[*HEADER, "tax", "customer id"], JULY[0], AUGUST[0], [4, "2026-08-02", "A", 1]]
    report = shop.load(workbook({"Orders": rows}, finish=finish))
    assert outcome(report) == {"accepted": 1, "invalid_amount": 1, "invalid_id": 1}


def test_sheets_with_one_header_are_one_table_but_an_extract_is_left_out(shop):
    sheets = {
        "Filtered": [HEADER, JULY[1]],
        "July": [["Sales for July"], HEADER, *JULY, ["Total", "", "", 11]],
        "August": [HEADER, *AUGUST],
        "About": [["Made by", "the till"]],
    }
    report = shop.load(workbook(sheets))
    assert totals() == {"1": 1100, "2": 700}
    assert (report.detected["sheet"], report.detected["unused_sheets"]) == (
        "July, August",
        "Filtered, About",
    )
    assert report.skipped == {"blank": 0, "title": 1, "header": 1, "footer": 1}
    assert QuarantinedRow.objects.get().line_number == 7


def test_one_sheet_can_be_chosen(shop):
    content = workbook({"July": [HEADER, *JULY], "August": [HEADER, *AUGUST]})
    with pytest.raises(Refusal, match="There are: July, August"):
        shop.load(content, sheet="June")
    shop.load(content, sheet="august")
    assert totals() == {"2": 700}


@pytest.mark.parametrize(
    ("name", "code_page"),
    [("Анна Орлова", "cp1251"), ("Ελένη", "cp1253"), ("佐藤 健太郎", "cp932")],
)
def test_another_script_is_refused_until_its_code_page_is_named(shop, name, code_page):
    content = table("id,name", f"1,{name}").encode(code_page)
    with pytest.raises(Refusal, match=r"Line 2 .*--encoding"):
        shop.load(content, "customers")
    shop.load(content, "customers", encoding=code_page)
    assert Customer.objects.get().name == name


def test_the_report_names_cp1252_and_a_bom_outranks_a_code_page(shop):
    text = table("id,name", "1,Łukasz Dąbrowski")
    assert "(cp1252)" in shop.load(text.encode("cp1250"), "customers").detected["notes"][0]
    shop.load(text.encode("utf-8-sig"), "customers", encoding="cp1251")
    assert Customer.objects.get().name == "Łukasz Dąbrowski"


@pytest.mark.parametrize("name", ["klingon", "hex", "utf-8:ignore", "idna"])
def test_only_a_code_page_may_be_named(shop, name):
    code, said = command("import_orders", __file__, "--tenant", "acme", "--encoding", name)
    assert code == 1
    assert "is not a code page" in said["detail"]


@pytest.mark.parametrize(
    "content",
    [
        table('"id,date,name,total"', '"1,2026-07-01,""Berg, Al"",3.50"'),
        table("id,date,name,total;", "1,2026-07-01,Berg; Al,3.50", "total,,,3.50;"),
        workbook({"A": [["id;date;name;total"], ["1;2026-07-01;Berg;3,50"]]}),
    ],
    ids=["quoted", "semicolons", "workbook"],
)
def test_a_table_that_excel_put_in_one_column_is_read(shop, content):
    assert outcome(shop.load(content)) == {"accepted": 1}
    assert totals() == {"1": 350}


def test_a_cell_merged_over_several_lines_belongs_to_each(shop):
    rows = [HEADER, JULY[0], [None, *JULY[1][1:]], AUGUST[0]]

    def merge(book):
        book.worksheets()[0].merge_range("B4:B5", 1)

    shop.load(workbook({"A": rows}, corner=(2, 1), finish=merge))
    assert totals() == {"1": 1100, "2": 700}


def test_dates_that_excel_has_half_converted_are_refused(shop):
    def content(*days):
        rows = [[n, day, 5] for n, day in enumerate([*days, "13/07/2026", "14/07/2026"])]
        return workbook({"A": [["id", "date", "total"], *rows]})

    with pytest.raises(Refusal, match="swapped day and month"):
        shop.load(content(date(2026, 1, 7), date(2026, 2, 7), date(2026, 10, 7)))
    assert shop.load(content(date(2026, 7, 1), date(2026, 6, 2), date(2026, 5, 3))).accepted == 5
