"""A workbook with a sheet for each month is one table."""

from dataclasses import replace

from orders.files.cells import squash
from orders.files.table import Table


def with_like_sheets(table: Table) -> Table:
    """Adds the sheets that have the same header. One that repeats a row is a copy or an extract,
    and would count an order's lines twice, so only the longer of the two is read."""
    names = _names(table)
    alike = [sheet for sheet in table.sheets if _names(sheet) == names]
    if len(alike) < 2:
        return table
    rows = {_name(sheet): {hash(tuple(cells)) for _, cells in sheet.rows()} for sheet in alike}
    seen: set[int] = set()
    for name in sorted(rows, key=lambda name: -len(rows[name])):
        if rows[name] and seen.isdisjoint(rows[name]):
            seen |= rows[name]
        else:
            del rows[name]
    first, *others = [sheet for sheet in alike if _name(sheet) in rows] or [table]
    read = [_name(sheet) for sheet in (first, *others)]
    unused = [_name(sheet) for sheet in table.sheets if _name(sheet) not in read]
    detected = {**table.detected, "sheet": ", ".join(read), "unused_sheets": ", ".join(unused)}
    detected = {name: value for name, value in detected.items() if value}
    return replace(first, detected=detected, sheets=table.sheets, continued=others)


def _name(sheet: Table) -> str:
    return sheet.layout.detected["sheet"]


def _names(sheet: Table) -> list[str]:
    return list(map(squash, sheet.header))
