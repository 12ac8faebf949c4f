"""Workbooks: xlsx, xls and ods. Each visible sheet is a candidate for the table."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache, partial
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from orders.files import limits
from orders.files.containers import Content, refusing_damage
from orders.files.records import Layout, Record
from orders.files.workbook_sizes import (
    check_ods,
    check_xlsx,
    damaged,
    overlapping_blocks,
    xlsx_sheets,
)

_ERROR_CELL, _TEXT_CELL = b' t="e"', b' t="str"'


def workbook_layouts(content: Content) -> list[Layout]:
    with refusing_damage(), content.open() as stream, _refusing_faults():
        workbook = CalamineWorkbook.from_filelike(_checked(stream, content.workbook))
    # The chosen sheet is read several times, and parsing it is most of the work.
    load = lru_cache(1)(workbook.get_sheet_by_name)
    return [
        Layout(
            partial(_records, load, sheet.name),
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
            raise damaged(error) from None
        raise


def _checked(stream: IO[bytes], kind: str) -> IO[bytes]:
    if kind != "xls":  # which has room for only 256 columns of 65,536 rows
        with zipfile.ZipFile(stream) as archive:
            (check_ods if kind == "ods" else check_xlsx)(archive)
            if any(_has_errors(archive, name) for name in xlsx_sheets(archive)):
                stream = _with_errors_as_text(archive)
    stream.seek(0)
    return stream


def _has_errors(archive: zipfile.ZipFile, name: str) -> bool:
    with archive.open(name) as sheet:
        return any(_ERROR_CELL in block for block in overlapping_blocks(sheet))


def _with_errors_as_text(archive: zipfile.ZipFile) -> IO[bytes]:
    """calamine gives `#REF!` as a blank, and a blank tax would count as zero."""
    copy, sheets = io.BytesIO(), xlsx_sheets(archive)
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as rewritten:
        for name in dict.fromkeys(archive.namelist()):
            with archive.open(name) as old, rewritten.open(name, "w", force_zip64=True) as new:
                while block := old.read(limits.MIB):
                    block += _rest_of_tag(old)
                    new.write(block.replace(_ERROR_CELL, _TEXT_CELL) if name in sheets else block)
    return copy


def _rest_of_tag(stream: IO[bytes]) -> bytes:
    rest = b""
    while len(rest) < 1000 and not rest.endswith(b">") and (byte := stream.read(1)):
        rest += byte
    return rest


def _records(load: Callable[[str], CalamineSheet], name: str) -> Iterator[Record]:
    with _refusing_faults():
        sheet = load(name)
        if not sheet.height or not sheet.start:
            return
        # A cell that is merged over an order's rows belongs to each of them.
        merged = defaultdict(list)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            merged[top].append((left - sheet.start[1], bottom))
        running: list[tuple[int, int, str]] = []
        for at, row in enumerate(sheet.iter_rows()):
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
