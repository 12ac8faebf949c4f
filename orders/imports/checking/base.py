"""Check: what staged rows say, and which of them go to quarantine. It writes nothing."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from orders.files.cells import BadCell
from orders.files.records import Record
from orders.imports.reading.rows import RowReader
from orders.imports.staging import Groups, StagedRows


class Rejected(NamedTuple):
    line_number: int
    cells: list[str]
    reason: str
    detail: str
    group: int  # The first line of the rows that stand or fall together.
    store_id: int | None
    corrected: list[str] | None = None
    repeats: int | None = None


@dataclass
class Tally:
    """What became of some rows. Each is counted exactly once."""

    accepted: int = 0
    updated: int = 0
    duplicates: int = 0
    rejected: list[Rejected] = field(default_factory=list)
    orders_created: int = 0
    customers_created: int = 0
    totals_minor: Counter[str] = field(default_factory=Counter)
    yeses_not_applied: Counter[str] = field(default_factory=Counter)
    carried_over: Counter[str] = field(default_factory=Counter)
    superseded: list[int] = field(default_factory=list)  # The ids of open rows that came again.
    store_ids: set[int] = field(default_factory=set)
    newest_orders: list[datetime] = field(default_factory=list)  # of each store

    @property
    def rows(self) -> int:
        return self.accepted + self.updated + self.duplicates + len(self.rejected)


class Batch:
    """Rows that have been checked, which needs no lock, and wait to be merged, which does."""

    def __init__(self, reader: RowReader, groups: Groups) -> None:
        self._reader, self.records = reader, groups.records
        self.group_count = len(set(groups.keys))
        self.tally = Tally()
        # The orders, customers or products that the rows describe, by the id of their store.
        self.by_store: defaultdict[int, list[Any]] = defaultdict(list)
        # The refunds that have rows of their own, likewise.
        self.refunds: defaultdict[int, list[Any]] = defaultdict(list)

    def reject(self, rows: Sequence[int], bad: BadCell, culprit: int | None = None) -> None:
        """Quarantines the rows at these positions together. `culprit` is the one at fault."""
        records = [self.records[at] for at in rows]
        line = None if culprit is None else self.records[culprit][0]
        self.tally.rejected += rejected_rows(self._reader, records, bad, line)


def rejected_rows(
    reader: RowReader, records: Sequence[Record], bad: BadCell, line_at_fault: int | None = None
) -> Iterator[Rejected]:
    named = [cells for _, cells in records if reader.raw_id(cells, "store")]
    shared = reader.store_of(named[0] if named else records[0][1])
    for line, cells in records:
        # A row that names a store is shown only to those who may see that store.
        store = reader.store_of(cells) if reader.raw_id(cells, "store") else shared
        detail = bad.detail
        if line_at_fault not in (None, line):
            detail = f"Held back with line {line_at_fault}, which is in the same order. {detail}"
        yield Rejected(line, cells, bad.code, detail, records[0][0], store.pk if store else None)


class Checker(ABC):
    # This is true where a row's key depends on its values, so the file must be surveyed first.
    keys_need_conventions = False

    def __init__(self, reader: RowReader, imported_at: datetime) -> None:
        self.reader, self.plan, self.imported_at = reader, reader.plan, imported_at

    @abstractmethod
    def keys_of(self, records: Sequence[Record]) -> Iterable[str]:
        """Rows with one key are about one thing, and are checked together."""

    @abstractmethod
    def check(self, groups: Groups) -> Batch:
        pass

    def check_again(self, chunks: Iterable[Sequence[Record]], size: int) -> Iterator[Batch]:
        """Stages and checks rows of a file that has already been imported."""
        with closing(StagedRows()) as rows:
            for records in chunks:
                rows.add(records, self.keys_of(records))
            while groups := rows.take(size):
                yield self.check(groups)
