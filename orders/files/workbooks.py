"""Workbooks: xlsx, xls and ods. Each visible sheet is a candidate for the table."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from orders.files import limits
from orders.files.containers import Content, refusing_damage
from orders.files.records import Layout, Record

_ERROR_CELL, _TEXT_CELL = b' t="e"', b' t="str"'
_MAX_GAP_ROWS = 100


def workbook_layouts(content: Content) -> list[Layout]:
    with refusing_damage(), content.file.reader() as stream, _refusing_faults():
        source = _with_errors_as_text(stream) if content.workbook == "xlsx" else stream
        source.seek(0)
        workbook = CalamineWorkbook.from_filelike(source)
    return [
        Layout(
            partial(_records, workbook, sheet.name),
            {"format": content.workbook, "sheet": sheet.name},
            has_native_numbers=True,
        )
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]


@contextmanager
def _refusing_faults() -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise limits.unreadable("The workbook has a password. Save it without one.") from None
    except BaseException as error:
        # A panic in calamine is no `Exception`, and its class cannot be imported.
        if isinstance(error, CalamineError) or type(error).__name__ == "PanicException":
            why = f"The workbook cannot be opened ({error}). Save it again, or as CSV."
            raise limits.unreadable(why) from None
        raise


def _with_errors_as_text(stream: IO[bytes]) -> IO[bytes]:
    """calamine gives `#REF!` as a blank, and a blank tax would count as zero."""
    with zipfile.ZipFile(stream) as archive:
        sheets = {name for name in archive.namelist() if name.startswith("xl/worksheets/")}
        if not any(_ERROR_CELL in block for name in sheets for block in _blocks(archive, name)):
            return stream
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as rewritten:
            for name in dict.fromkeys(archive.namelist()):
                with rewritten.open(name, "w", force_zip64=True) as new:
                    for old in _blocks(archive, name):
                        new.write(old.replace(_ERROR_CELL, _TEXT_CELL) if name in sheets else old)
    return copy


def _blocks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(name) as stream:
        while block := stream.read(limits.MIB):
            yield block + _rest_of_tag(stream)


def _rest_of_tag(stream: IO[bytes]) -> bytes:
    rest = b""
    while len(rest) < 1000 and not rest.endswith(b">") and (byte := stream.read(1)):
        rest += byte
    return rest


def _records(workbook: CalamineWorkbook, name: str) -> Iterator[Record]:
    with _refusing_faults():
        sheet = workbook.get_sheet_by_name(name)
        if not sheet.height or not sheet.start:
            return
        limits.check_columns(sheet.width)
        # A cell that is merged over an order's rows belongs to each of them.
        merged = defaultdict(list)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            merged[top].append((left - sheet.start[1], bottom))
        running: list[tuple[int, int, str]] = []
        gap = 0
        for at, row in enumerate(sheet.iter_rows()):
            # A stray cell far below the table would otherwise add a million blank rows.
            gap = gap + 1 if row.count("") == len(row) else 0
            if gap > _MAX_GAP_ROWS:
                continue
            cells = [_as_text(cell) for cell in row]
            if running and any(cells):
                running = [merge for merge in running if merge[1] >= at]
                for column, _, text in running:
                    cells[column] = cells[column] or text
            running += [(c, end, cells[c]) for c, end in merged.get(at, ()) if 0 <= c < len(cells)]
            yield at + 1, cells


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
