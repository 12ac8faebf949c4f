"""What the loaders of orders, customers and products have in common."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from orders.files.cells import BadCell
from orders.files.records import Record
from orders.imports.reading.conventions import Reading
from orders.imports.reading.packed import PackedGroups
from orders.imports.reading.rows import RowReader, Stores
from orders.sales.consent import apply_consent
from orders.sales.consent_rules import Statement
from orders.sales.customer_book import CustomerBook, Entry
from orders.sales.erased import Erased
from orders.sales.rehearsal import Rehearsal
from orders.sales.rules import Contact
from tenants.accounts.models import Store

Group = tuple[str, list[Record]]


class Rejected(NamedTuple):
    line_number: int
    cells: list[str]
    reason: str
    detail: str
    group: int  # the first line of the rows that stand or fall together
    store_id: int | None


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
    store_ids: set[int] = field(default_factory=set)

    @property
    def rows(self) -> int:
        return self.accepted + self.updated + self.duplicates + len(self.rejected)


@dataclass
class Batch:
    """Rows that have been read, which needs no lock, and wait to be loaded, which does."""

    tally: Tally = field(default_factory=Tally)
    by_store: defaultdict[Store, Any] = field(default_factory=lambda: defaultdict(list))
    # Told when the rest of the work is mostly the database's, and the interpreter is free.
    before_writing: Callable[[], object] = lambda: None


class Loader(ABC):
    # True when a row's group depends on its values, so that the file must be surveyed first.
    keys_need_conventions = False

    def __init__(
        self, reading: Reading, stores: Stores, import_id: UUID, imported_at: datetime
    ) -> None:
        self.reading, self.import_id, self.imported_at = reading, import_id, imported_at
        self.reader = RowReader(reading, stores)
        self._rehearsal: Rehearsal | None = None

    @abstractmethod
    def key_of(self, cells: list[str]) -> str:
        """Rows with one key are about one thing, and are read together."""

    def keys_of(self, rows: Sequence[list[str]]) -> Iterable[str]:
        return map(self.key_of, rows)

    @abstractmethod
    def read_group(self, key: str, records: list[Record], tally: Tally) -> Iterator[Any]:
        """Yields what the rows describe. Each item has a `store`."""

    @abstractmethod
    def load_store(self, store: Store, items: Sequence[Any], batch: Batch, *, write: bool) -> None:
        pass

    def read(self, groups: Sequence[Group]) -> Batch:
        batch = Batch()
        for key, records in groups:
            for item in self.read_group(key, records, batch.tally):
                batch.by_store[item.store].append(item)
        return batch

    def read_packed(self, groups: PackedGroups) -> Batch:
        return self.read(list(zip(groups.keys, groups, strict=True)))

    def load(self, batch: Batch, *, write: bool) -> Tally:
        for store, items in batch.by_store.items():
            batch.tally.store_ids.add(store.pk)
            if self._erased:
                items = self.without_erased(list(items), self._erased, batch.tally)
            self.load_store(store, items, batch, write=write)
        return batch.tally

    def without_erased(self, items: list[Any], erased: Erased, tally: Tally) -> list[Any]:
        """What is left to load once erased shoppers' details are taken out."""
        return items

    @cached_property
    def _erased(self) -> Erased | None:
        """Read once: nobody can be erased while an import is under way."""
        return Erased.stored()

    def customer_book(
        self,
        store: Store,
        contacts: Iterable[Contact],
        ids: Iterable[int] = (),
        *,
        absent: Set[str] = frozenset(),
        write: bool,
    ) -> CustomerBook:
        if not write and self._rehearsal is None:
            self._rehearsal = Rehearsal()
        if write:
            return CustomerBook(store.pk, self.import_id, contacts, ids, absent=absent)
        return CustomerBook(store.pk, self.import_id, contacts, ids, self._rehearsal)

    def apply_consent(
        self,
        book: CustomerBook,
        statements: Sequence[tuple[Entry, Statement]],
        tally: Tally,
        *,
        write: bool,
    ) -> set[int]:
        """Call it once the book is saved. Returns the positions of those that changed an answer."""
        outcome = apply_consent(
            book.store_id,
            book.consent_records(),
            [(entry.id or 0, said) for entry, said in statements],
            import_id=self.import_id,
            now=self.imported_at,
            write=write,
        )
        tally.yeses_not_applied += outcome.not_applied
        return outcome.effective

    def close(self) -> None:
        if self._rehearsal:
            self._rehearsal.close()

    def reject(
        self, tally: Tally, records: Sequence[Record], bad: BadCell, culprit: int | None = None
    ) -> None:
        """Quarantines rows together. `culprit` is the line at fault, when only one is."""
        named = [cells for _, cells in records if self.reader.raw_id(cells, "store")]
        shared = self.reader.store_of(named[0] if named else records[0][1])
        for line, cells in records:
            # A row that names a store is shown only to those who may see that store.
            store = self.reader.store_of(cells) if self.reader.raw_id(cells, "store") else shared
            detail = bad.detail
            if culprit not in (None, line):
                detail = f"Held back with line {culprit}, which is in the same order. {detail}"
            tally.rejected.append(
                Rejected(line, cells, bad.code, detail, records[0][0], store.pk if store else None)
            )
