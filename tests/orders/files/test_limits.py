import gzip
import io
import json
import tarfile
import zipfile

import pytest

from orders.files import limits
from tenants.base.refusals import Refusal
from tests.orders.files.helpers import cells_of, workbook, zipped

TEXT = b"date,total\n" + b"".join(b"2026-07-02,%d\n" % n for n in range(1000))
BOMB = limits.RATIO_APPLIES_FROM + limits.MIB


def tarred():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("orders.csv"))
    return packed.getvalue()


def with_a_cell_at(place):
    return workbook({"A": [["date"]]}, finish=lambda book: book.worksheets()[0].write(place, 1))


def repeating_a_text(columns, rows):
    """The file holds the text once, and a reader makes a copy for each cell."""
    text = "x" * 32_000
    with zipfile.ZipFile(io.BytesIO(workbook({"A": [[text]]}))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    row = "<row>" + '<c t="s"><v>0</v></c>' * columns + "</row>"
    sheet = f"<worksheet><sheetData>{row * rows}</sheetData></worksheet>"
    return zipped(parts | {"xl/worksheets/sheet1.xml": sheet})


def repeating_ods():
    sheet = (
        '<office:document-content><table:table table:name="A">'
        '<table:table-row table:number-rows-repeated="90000">'
        '<table:table-cell table:number-columns-repeated="900" office:value-type="string">'
        "<text:p>text</text:p></table:table-cell></table:table-row></table:table>"
        "</office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<a/>", "content.xml": sheet})


TOO_LARGE = {
    "gzip bomb": (lambda: gzip.compress(b"\n" * BOMB), "times its size"),
    "zip bomb": (lambda: zipped({"a.csv": b"\n" * BOMB}), "times its size"),
    "zip in a gzip bomb": (lambda: gzip.compress(b"PK\x03\x04" + bytes(BOMB)), "times its size"),
    "long line": (lambda: TEXT + b"x" * (limits.MAX_ROW_BYTES + 1), "line is longer"),
    "columns": (lambda: "date,total" + ",x" * 999 + "\n", "1,001 columns"),
    "json keys": (lambda: "".join(f'{{"k{n}": 1}}\n' for n in range(1001)), "1,001 columns"),
    "wide sheet": (lambda: with_a_cell_at("XFD1"), "16,384 columns"),
    "stray cell": (lambda: with_a_cell_at("AU1048576"), "memory"),
    "one long text in every cell": (lambda: repeating_a_text(12, 10_000), "memory"),
    "one long text in many cells": (lambda: repeating_a_text(12, 200), "times its size"),
    "ods of repeated cells": (repeating_ods, "memory|times its size"),
    "json of empty lists": (lambda: gzip.compress(b'[{"a":[' + b"[]," * 10**7 + b"1]}]"), "memory"),
    "json with a long parent key": (
        lambda: json.dumps({"k" * 400_000: {str(n): 1 for n in range(20_000)}}),
        "memory",
    ),
    "html cell over many rows": (
        lambda: f"<table><tr><td rowspan=99999>{'x' * 900_000}" + "<tr>" * 99_999,
        "times its size",
    ),
}
UNREADABLE = {
    "empty": (b"", "empty"),
    "blank": (b"\xef\xbb\xbf \r\n\r\n", "empty"),
    "binary": (bytes(range(256)) * 9, "not a text file"),
    "pdf": (b"%PDF-1.7\n", "a PDF"),
    "xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "cannot be opened"),
    "ods": (zipped({"mimetype": "x", "content.xml": "x"}), "cannot be opened"),
    "tar": (tarred(), "a tar archive"),
    "web page": (b"\n<!DOCTYPE html>\n<p>date,total</p>", "web page"),
    "cut gzip": (gzip.compress(TEXT)[:-20], "cut short"),
    "cut zip": (zipped({"a.csv": TEXT})[:-30], "cut short"),
    "zip with a hole": (zipped({"a.csv": TEXT}).replace(b"a.csv", b"", 1), "damaged"),
    "cut utf-16": ("date,total".encode("utf-16")[:-1], "damaged"),
    "cut json": (b'[{"date": "2026-07-02"}, {"da', "JSON is damaged"),
    "two tables": (zipped({"a.csv": TEXT, "b.csv": TEXT}), "holds a.csv, b.csv"),
    "hollow workbook": (zipped({"xl/workbook.xml": "<a"}), "cannot be opened"),
}


SLOW = ("json of empty lists", "json with a long parent key", "ods of repeated cells")


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.slow] * (case in SLOW)) for case in TOO_LARGE]
)
def test_a_file_past_a_limit_is_refused_before_any_row_is_read(table_of, case):
    make, why = TOO_LARGE[case]
    with pytest.raises(Refusal, match=why) as refusal:
        table_of(make())
    assert refusal.value.code == "too_large"


def test_the_size_of_the_file_is_limited(table_of, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    with pytest.raises(Refusal, match="MiB") as refusal:
        table_of(gzip.compress(TEXT))
    assert refusal.value.code == "too_large"


def test_a_stray_cell_far_below_the_table_keeps_its_line(table_of):
    table = table_of(with_a_cell_at("A1048576"))
    assert list(table.rows()) == [(1_048_576, ["1"])]
    assert table.skipped["blank"] == 100


def test_long_rows_are_refused_before_a_batch_of_them_fills_the_memory(table_of, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RUN_BYTES", limits.MIB)
    assert len(cells_of(table_of(TEXT + b"2026-07-02,5\n" * 30_000))) == 31_000
    with pytest.raises(Refusal, match="too long"):
        cells_of(table_of(TEXT + b"2026-07-02,%s\n" % (b"5" * 10_000) * 200))


def test_a_flood_of_blank_rows_is_refused_but_double_spacing_is_not(table_of, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SKIPPED_ROWS", 100)
    assert len(cells_of(table_of(TEXT + b"2026-07-02,5\n\n" * 6000))) == 7000
    with pytest.raises(Refusal, match="blank rows"):
        cells_of(table_of(TEXT + b"\n" * 20_000))


@pytest.mark.parametrize("case", UNREADABLE)
def test_what_is_not_a_table_is_refused_with_the_cause(table_of, case):
    content, why = UNREADABLE[case]
    with pytest.raises(Refusal, match=why) as refusal:
        table_of(content)
    assert refusal.value.code == "unreadable_file"


def test_the_empty_columns_that_excel_leaves_do_not_count(table_of):
    padding = "," * 16_382
    table = table_of(f"date,total{padding}\n2026-07-02,5{padding}\n")
    assert cells_of(table) == [["2026-07-02", "5"]]
