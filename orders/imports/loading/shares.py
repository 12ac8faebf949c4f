"""Splits a very large file of orders by customer, so that it loads as several ordinary ones would.

In the order of their numbers, millions of orders name their customers at random, and neither the
import's memory nor the database's then holds the customers that the next batch needs.

Rows must still meet their customers in the same order. So a file is split only if one identifier
alone says who each customer is, in all of its rows and in all of the stores' records.

A killed import resumes by counting groups, so which share a row has must never change.
"""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress, repeat
from operator import not_

from django.db.models import Q

from orders.files.cells import BadCell
from orders.files.records import Malformed, Record
from orders.imports.reading.fields import as_written
from orders.imports.reading.packed import PackedGroups
from orders.imports.reading.rows import RowReader
from orders.sales.models import Customer

ROWS_A_SHARE = 1_000_000
_IDENTIFIERS = {"customer_id": "external_id", "email": "email", "phone": "phone"}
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
        seen = {name: self._values(name, sample.column(name)) for name in _identifiers(reader)}
        self._name = next((name for name in seen if any(seen[name])), next(iter(seen)))
        ranked = sorted(seen[self._name])
        self._bounds = [ranked[len(ranked) * share // count] for share in range(1, count)]

    def suit_stored_records(self) -> bool:
        """A record without the identifier goes to whichever row first has its address."""
        field = _IDENTIFIERS[self._name]
        records = Customer.objects.filter(store__in=self._reader.reachable_stores)
        return not records.filter(Q(**{field: ""}) | Q(**{f"{field}__isnull": True})).exists()

    def of_rows(self, groups: PackedGroups) -> list[int] | None:
        """None if a row names its customer in another way, or a group names two."""
        columns, is_weaker = self._reader.reading.columns, False
        customers = self._values(self._name, groups.column(columns[self._name]))
        for name in _identifiers(self._reader):
            cells = groups.column(columns[name])
            if is_weaker:
                cells = list(compress(cells, map(not_, customers)))
            if name == self._name:
                is_weaker = True
            elif any(self._values(name, cells)):
                return None
        for span in () if groups.are_single_rows else groups.spans():
            rows = slice(span.start, span.stop)
            if len(named := set(customers[rows]) - {""}) > 1:
                return None
            customers[rows] = [max(named, default="")] * len(span)
        return list(map(bisect_left, repeat(self._bounds), customers))

    def _values(self, name: str, cells: list[str]) -> list[str]:
        """The identifiers, however they are spelt."""
        if as_written(name, cells, self._reader.reading):
            return cells
        return [self._read(name, cell) for cell in cells]

    def _read(self, name: str, cell: str) -> str:
        with suppress(BadCell):
            if cell and isinstance(value := self._reader.parsers[name](cell), str):
                return value
        return ""


def _identifiers(reader: RowReader) -> list[str]:
    return [name for name in _IDENTIFIERS if name in reader.reading.columns]
