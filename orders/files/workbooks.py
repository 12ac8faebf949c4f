"""Excel workbooks. Each visible sheet is a candidate for the table."""

import re
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from orders.files import limits
from orders.files.containers import Content, refusing_damage
from orders.files.records import Layout, Record

_COLUMN = re.compile(rb' r="([A-Z]+)\d')
_ROW = re.compile(rb'row [^>]*?r="(\d+)"')


def workbook_layouts(content: Content) -> list[Layout]:
    with refusing_damage(), content.open() as stream:
        _check_sheet_sizes(stream)
        stream.seek(0)
        try:
            workbook = CalamineWorkbook.from_filelike(stream)
        except CalamineError as error:
            raise _damaged(error) from None
    return [
        Layout(
            partial(_records, workbook, sheet.name),
            {"format": "xlsx", "sheet": sheet.name},
            has_native_numbers=True,
        )
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    ]


def _check_sheet_sizes(stream: IO[bytes]) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could exhaust the memory."""
    with zipfile.ZipFile(stream) as archive:
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            letters: set[bytes] = set()
            height = 0
            with archive.open(name) as sheet:
                while block := sheet.read(limits.MIB):
                    letters.update(_COLUMN.findall(block))
                    height = max([height, *map(int, _ROW.findall(block))])
            width = max(map(_column_number, letters), default=0)
            limits.check_columns(width)
            if width * height > limits.MAX_SHEET_CELLS:
                raise limits.too_large(
                    f"A sheet spans more than {limits.MAX_SHEET_CELLS:,} cells", "Save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _records(workbook: CalamineWorkbook, name: str) -> Iterator[Record]:
    try:
        sheet = workbook.get_sheet_by_name(name)
    except CalamineError as error:
        raise _damaged(error) from None
    if sheet.height:
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield number, [_as_text(cell) for cell in row]


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        if abs(cell) >= 1e15:
            return f"{cell:E}"  # Excel has kept only 15 digits, and this spelling says so.
        return format(Decimal(f"{cell:.15g}"), "f")
    if isinstance(cell, datetime | date | time):
        return cell.isoformat()
    return str(cell).replace("\0", "")


def _damaged(error: Exception) -> Exception:
    return limits.unreadable(f"The workbook cannot be opened ({error}). Save it again, or as CSV.")
