import gzip
import io
import tarfile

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


TOO_LARGE = {
    "gzip bomb": (lambda: gzip.compress(b"\n" * BOMB), "times its size"),
    "zip bomb": (lambda: zipped({"a.csv": b"\n" * BOMB}), "times its size"),
    "zip in a gzip bomb": (lambda: gzip.compress(b"PK\x03\x04" + bytes(BOMB)), "times its size"),
    "long line": (lambda: TEXT + b"x" * (limits.MAX_ROW_BYTES + 1), "line is longer"),
    "columns": (lambda: "date,total" + ",x" * 999 + "\n", "1,001 columns"),
    "json keys": (lambda: "".join(f'{{"k{n}": 1}}\n' for n in range(1001)), "1,001 columns"),
    "wide sheet": (lambda: with_a_cell_at("XFD1"), "16,384 columns"),
    "vast sheet": (lambda: with_a_cell_at("ZZ1000000"), "cells"),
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


@pytest.mark.parametrize("case", TOO_LARGE)
def test_a_file_past_a_limit_is_refused_before_any_row_is_read(table_of, case):
    make, why = TOO_LARGE[case]
    with pytest.raises(Refusal, match=why) as refusal:
        table_of(make())
    assert refusal.value.code == "too_large"


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_UNPACKED_BYTES"])
def test_the_packed_and_the_unpacked_size_are_both_limited(table_of, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(Refusal, match="MiB") as refusal:
        table_of(gzip.compress(TEXT))
    assert refusal.value.code == "too_large"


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
