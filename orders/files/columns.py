"""Reads whole columns, for files that are accepted or refused as a whole."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from orders.files import limits
from orders.files.amounts import AmountSurvey
from orders.files.cells import BadCell, clean
from orders.files.records import Malformed, Record
from orders.files.table import Table
from tenants.base.refusals import Refusal

T = TypeVar("T")


@dataclass
class Column:
    name: str
    lines: list[int]
    cells: list[str] = field(default_factory=list)

    def read(self, reader: Callable[[str], T]) -> list[T]:
        """One bad cell refuses the file, since a figure from some of its rows would mislead."""
        values: dict[str, T] = {}
        for line, cell in zip(self.lines, self.cells, strict=True):
            if cell not in values:
                try:
                    values[cell] = reader(cell)
                except BadCell as bad:
                    where = f"Line {line}, column “{self.name}”"
                    raise Refusal(bad.code, f"{where}: {bad.detail}") from None
        return [values[cell] for cell in self.cells]


def take_columns(
    header: Sequence[str], rows: Iterable[Record], positions: Sequence[int]
) -> list[Column]:
    lines: list[int] = []
    columns = [Column(header[at], lines) for at in positions]
    for line, cells in rows:
        if isinstance(cells, Malformed):
            raise limits.unreadable(f"Line {line}: {cells.problem}")
        lines.append(line)
        for at, column in zip(positions, columns, strict=True):
            column.cells.append(sys.intern(clean(cells[at])))
    return columns


def decimal_mark(table: Table, column: Column, *, others: Sequence[Column] = ()) -> str:
    """Decides the mark for numbers with any count of decimals, helped by the other columns."""
    survey = _survey(column)
    elsewhere = {"."} if table.layout.has_native_numbers else set()
    for other in others:
        with suppress(Refusal):
            elsewhere.update(filter(None, [_survey(other).proven_mark()]))
    separator = table.detected.get("separator")
    # Between commas, 1.234 has three decimals. Between semicolons, it could be either.
    digits = 3 if "." in survey.unclear and separator != ";" else 2
    return survey.decimal_mark(elsewhere=elsewhere, currency_digits=digits, separator=separator)


def _survey(column: Column) -> AmountSurvey:
    survey = AmountSurvey(column.name)
    survey.add([cell.removesuffix("%") for cell in column.cells])
    return survey
