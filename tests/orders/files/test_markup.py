"""HTML tables and Excel 2003 XML, as shops export them under the name .xls."""

import gzip

import pytest

from orders.files import limits
from tenants.base.refusals import Refusal
from tests.orders.files.helpers import cells_of

HEAD = "<tr><th>Order</th><th>Date</th><th>Item</th><th>Price</th></tr>"
ROW = "<tr><td>1</td><td>2026-07-02</td><td>Mug</td><td>5</td></tr>"
READ = ["1", "2026-07-02", "Mug", "5"]


def excel_xml(*sheets):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<?mso-application progid="Excel.Sheet"?>'
        '<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet" '
        f'xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">{"".join(sheets)}</Workbook>'
    )


def sheet(name, *rows, options=""):
    rows = "".join(f"<Row>{row}</Row>" for row in (cells("Order", "Date", "Item", "Price"), *rows))
    return f'<Worksheet ss:Name="{name}"><Table>{rows}</Table>{options}</Worksheet>'


def cells(*texts, having=""):
    return "".join(f'<Cell {having}><Data ss:Type="String">{t}</Data></Cell>' for t in texts)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_an_html_table_is_read_as_excel_shows_it(table_of, encoding):
    page = f"""
        <meta http-equiv="Content-Type" content="text/html"><style>td {{ color: red }}</style>
        <TABLE border=1><TR><TD colspan=4><b>Orders in July</b></TABLE>
        <table><thead>{HEAD}</thead>
        <tr><td rowspan="2">007<td rowspan="2">2026-07-02<td>Café <i>cup</i>s<br>red<td>&euro;5
        <tr><td>Tee &amp;
            cap<script>x()</script></td><td>1&nbsp;200,50</td></tr>
        <tr><td>8</td><td colspan="2">2026-07-03</td><td>7</td></tr>
        <tr><td colspan="3">Total</td><td>1212,50</td></tr></table>"""
    table = table_of(page.encode(encoding))
    assert cells_of(table) == [
        ["007", "2026-07-02", "Café cups red", "€5"],
        ["007", "2026-07-02", "Tee & cap", "1 200,50"],
        ["8", "2026-07-03", "", "7"],
    ]
    assert (table.detected["format"], table.skipped) == ("html", {"title": 1, "footer": 1})


def test_a_row_that_a_download_cut_short_is_malformed(table_of):
    assert cells_of(table_of(f"<table>{HEAD}{ROW}{ROW[:-10]}")) == [READ, "malformed"]


def test_excel_xml_places_its_cells_and_leaves_out_comments_and_hidden_sheets(table_of):
    hidden = "<WorksheetOptions><Visible>SheetHidden</Visible></WorksheetOptions>"
    note = "<Comment><ss:Data>Ask Al</ss:Data></Comment>"
    book = excel_xml(
        sheet("Old", cells(*READ), options=hidden),
        sheet(
            "July",
            cells("2", "2026-07-03T10:00:00.000", having='ss:MergeDown="1"')
            + cells("<![CDATA[Tée & cap]]>", "1.5"),
            cells("9", having='ss:Index="4"'),
            cells("3", "2026-07-04") + f"<Cell/><Cell><Data>7</Data>{note}</Cell>",
        ),
    )
    table = table_of(gzip.compress(f"\n{book}".encode()))
    assert cells_of(table) == [
        ["2", "2026-07-03T10:00:00.000", "Tée & cap", "1.5"],
        ["2", "2026-07-03T10:00:00.000", "", "9"],
        ["3", "2026-07-04", "", "7"],
    ]
    assert [found.detected["sheet"] for found in table.sheets] == ["July"]


@pytest.mark.parametrize("form", ["html", "xml"])
def test_a_document_on_one_line_may_be_longer_than_a_row(table_of, form):
    row = [*READ[:2], "x" * 2000, "5"]
    if form == "html":
        text = f"<table>{HEAD}{ROW.replace('Mug', row[2]) * 1200}</table>"
    else:
        text = excel_xml(sheet("A", *[cells(*row)] * 1200))
    assert cells_of(table_of(text)) == [row] * 1200


LONG = "x" * 2 * limits.MAX_ROW_BYTES
REFUSED = {
    "nested": (f"<table><tr><td><table>{HEAD}{ROW}</table>", "inside a table"),
    "other xml": ('<?xml version="1.0"?><orders><order id="1"/></orders>', "not a table"),
    "cut xml": (excel_xml(sheet("A", cells(*READ)))[:-30], "damaged"),
    "entities": ('<!DOCTYPE x [<!ENTITY a "b">]><Workbook>&a;</Workbook>', "DOCTYPE"),
    "long cell": (f"<table><tr><td>{LONG}</table>", "longer than"),
    "open comment": (f"<table>{HEAD}<!--{LONG}", "longer than"),
    "long xml tag": (excel_xml(f'<Styles a="{LONG}"/>'), "longer than"),
    "far column": (excel_xml(sheet("A", cells("1", having='ss:Index="99999999"'))), "columns"),
    "deep": (excel_xml("<a>" * 200), "nested"),
    "sheets": (excel_xml(*[sheet("A")] * 101), "sheets"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_markup_that_cannot_be_read_safely_is_refused_before_any_row(table_of, case):
    text, why = REFUSED[case]
    with pytest.raises(Refusal, match=why):
        table_of(text)
