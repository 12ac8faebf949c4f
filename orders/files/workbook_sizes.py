"""A sheet is loaded as a full rectangle, so one far-off cell could exhaust the memory."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.parsers import expat

from orders.files import limits

# A cell that only has a format closes its own tag, and takes no memory.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^<>]*(?<!/)>')
_OVERLAP = 200


def xlsx_sheets(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if name.startswith("xl/worksheets/")]


def overlapping_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """So that every tag is whole in one of them."""
    tail = b""
    while block := stream.read(limits.MIB):
        yield tail + block
        tail = block[-_OVERLAP:]


def check_xlsx(archive: zipfile.ZipFile) -> None:
    for name in xlsx_sheets(archive):
        letters: set[bytes] = set()
        height = 0
        with archive.open(name) as sheet:
            for block in overlapping_blocks(sheet):
                if cells := _FILLED_CELL.findall(block):
                    columns, rows = zip(*cells, strict=True)
                    letters.update(columns)
                    height = max(height, *map(int, set(rows)))
        _check(max(map(_column_number, letters), default=0), height)


def check_ods(archive: zipfile.ZipFile) -> None:
    """Its cells have no addresses, but each row or cell may stand for any number of them."""
    row = column = width = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, width
        if tag == "table:table":
            row = width = 0
        elif tag == "table:table-row":
            row, column = row + abs(int(attributes.get("table:number-rows-repeated", 1))), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column += abs(int(attributes.get("table:number-columns-repeated", 1)))
            if any(name.startswith(("office:", "table:formula")) for name in attributes):
                width = max(width, column)
                _check(width, row)

    def refuse_entities(*declared: object) -> None:
        raise ValueError("it declares entities")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse_entities
    with archive.open("content.xml") as content:
        try:
            parser.ParseFile(content)
        except (expat.ExpatError, ValueError) as error:
            raise damaged(error) from None


def damaged(error: BaseException) -> Exception:
    return limits.unreadable(f"The workbook cannot be opened ({error}). Save it again, or as CSV.")


def _check(width: int, height: int) -> None:
    limits.check_columns(width)
    if width * height > limits.MAX_SHEET_CELLS:
        raise limits.too_large(
            f"A sheet spans more than {limits.MAX_SHEET_CELLS:,} cells", "Save it as CSV."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
