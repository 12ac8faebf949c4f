"""Excel workbooks. Each visible sheet is a candidate for the table."""

import re
import zipfile
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache, partial
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from orders.files import limits
from orders.files.containers import Content, refusing_damage
from orders.files.records import Layout, Record

# A cell that only has a format closes its own tag, and takes no memory.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^<>]*(?<!/)>')
_OVERLAP = 200


def workbook_layouts(content: Content) -> list[Layout]:
    with refusing_damage(), content.open() as stream:
        _check_sheet_sizes(stream)
        stream.seek(0)
        try:
            workbook = CalamineWorkbook.from_filelike(stream)
        except CalamineError as error:
            raise _damaged(error) from None
    # The chosen sheet is read several times, and parsing it is most of the work.
    load = lru_cache(1)(workbook.get_sheet_by_name)
    return [
        Layout(
            partial(_records, load, sheet.name),
            {"format": "xlsx", "sheet": sheet.name},
            has_native_numbers=True,
        )
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]


def _check_sheet_sizes(stream: IO[bytes]) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could exhaust the memory."""
    with zipfile.ZipFile(stream) as archive:
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            letters: set[bytes] = set()
            height, tail = 0, b""
            with archive.open(name) as sheet:
                while block := sheet.read(limits.MIB):
                    if cells := _FILLED_CELL.findall(tail + block):
                        columns, rows = zip(*cells, strict=True)
                        letters.update(columns)
                        height = max(height, *map(int, set(rows)))
                    tail = block[-_OVERLAP:]
            width = max(map(_column_number, letters), default=0)
            limits.check_columns(width)
            if width * height > limits.MAX_SHEET_CELLS:
                raise limits.too_large(
                    f"A sheet spans more than {limits.MAX_SHEET_CELLS:,} cells", "Save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _records(load: Callable[[str], CalamineSheet], name: str) -> Iterator[Record]:
    try:
        sheet = load(name)
    except CalamineError as error:
        raise _damaged(error) from None
    if sheet.height:
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield number, [_as_text(cell) for cell in row]


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.replace("\0", "")
    if isinstance(cell, float):
        if abs(cell) >= 1e15:
            return f"{cell:E}"  # Excel has kept only 15 digits, and this spelling says so.
        return format(Decimal(f"{cell:.15g}"), "f")
    if isinstance(cell, datetime | date | time):
        return cell.isoformat()
    return str(cell)


def _damaged(error: Exception) -> Exception:
    return limits.unreadable(f"The workbook cannot be opened ({error}). Save it again, or as CSV.")
