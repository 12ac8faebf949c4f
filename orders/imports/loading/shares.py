"""Splits a very large file of orders by customer, so that it loads as several ordinary ones would.

In the order of their numbers, millions of orders name their customers at random, and neither the
import's memory nor the database's then holds the customers that the next batch needs.

A killed import resumes by counting groups, so which share a row has must never change.
"""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from itertools import repeat

from orders.files.cells import BadCell
from orders.files.records import Malformed, Record
from orders.imports.reading.fields import as_written
from orders.imports.reading.packed import PackedGroups
from orders.imports.reading.rows import RowReader

ROWS_A_SHARE = 1_000_000
_IDENTIFIERS = ("customer_id", "email", "phone")
_SAMPLE_ROWS = 2000


def count_shares(rows: int, reader: RowReader) -> int:
    return max(1, rows // ROWS_A_SHARE) if _identifiers(reader) else 1


class Sample:
    """The identifiers' cells in evenly spaced rows of a file whose length is not yet known."""

    def __init__(self, columns: dict[str, int]) -> None:
        self._columns = {name: columns[name] for name in _IDENTIFIERS if name in columns}
        self._rows: list[list[str]] = []
        self._step, self._seen = 1, 0

    def add(self, records: Sequence[Record]) -> None:
        for _, cells in records[-self._seen % self._step :: self._step]:
            is_sound = not isinstance(cells, Malformed)
            self._rows.append([cells[at] if is_sound else "" for at in self._columns.values()])
        self._seen += len(records)
        while len(self._rows) > _SAMPLE_ROWS:
            self._rows, self._step = self._rows[::2], self._step * 2

    def column(self, name: str) -> list[str]:
        at = list(self._columns).index(name)
        return [row[at] for row in self._rows]


class Shares:
    """Ranges of identifiers, which keep each share's entries together in the customer indexes."""

    def __init__(self, count: int, reader: RowReader, sample: Sample) -> None:
        self._reader = reader
        seen = sorted(self._customers({n: sample.column(n) for n in _identifiers(reader)}))
        self._bounds = [seen[len(seen) * share // count] for share in range(1, count)]

    def of_rows(self, groups: PackedGroups) -> list[int]:
        columns = self._reader.reading.columns
        cells = {name: groups.column(columns[name]) for name in _identifiers(self._reader)}
        return list(map(bisect_left, repeat(self._bounds), self._customers(cells)))

    def _customers(self, cells: dict[str, list[str]]) -> list[str]:
        """Each row's strongest identifier, however it is spelt."""
        found: list[str] = []
        for name, column in cells.items():
            if not as_written(name, column, self._reader.reading):
                column = [self._read(name, cell) for cell in column]
            found = [a or b for a, b in zip(found, column, strict=True)] if found else column
            if all(found):
                break
        return found

    def _read(self, name: str, cell: str) -> str:
        with suppress(BadCell):
            if cell and isinstance(value := self._reader.parsers[name](cell), str):
                return value
        return ""


def _identifiers(reader: RowReader) -> list[str]:
    return [name for name in _IDENTIFIERS if name in reader.reading.columns]
