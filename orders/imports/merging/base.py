"""Merge: compares a checked batch with what its store has, and saves what is new.

A batch is merged under the sales lock, with a fixed number of queries however many rows it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from orders.imports.checking.base import Batch, Tally
from orders.imports.file_ends import FileEnds
from orders.imports.models import Import
from orders.imports.reading.rows import RowReader
from orders.sales.consent import apply_consent
from orders.sales.consent_rules import Statement
from orders.sales.customer_book import CustomerBook, Entry
from orders.sales.dry_run_store import DryRunStore
from orders.sales.erased import Erased
from orders.sales.rules import Contact
from tenants.accounts.models import Store


class Merger(ABC):
    def __init__(
        self,
        reader: RowReader,
        source: Import,
        imported_at: datetime,
        ends: FileEnds,
        dry_run: DryRunStore | None = None,
    ) -> None:
        """With `dry_run`, everything is counted as usual and the database is only read."""
        self.plan, self.import_id, self.imported_at = reader.plan, source.pk, imported_at
        self.is_sync, self.dry_run = bool(source.synced_from), dry_run
        self.source, self.ends = source, ends
        self.is_chosen = False  # A person has said that these rows are the right versions.
        self.reverted: UUID | None = None  # The import whose revert is merging this file again.
        self._stores = {store.pk: store for store in reader.stores.all}

    def merge(self, batch: Batch) -> Tally:
        for store_id, items in batch.by_store.items():
            batch.tally.store_ids.add(store_id)
            self.merge_store(self._stores[store_id], items, batch)
        return batch.tally

    @abstractmethod
    def merge_store(self, store: Store, items: list[Any], batch: Batch) -> None:
        pass

    @cached_property
    def erased(self) -> Erased | None:
        """This is read once, since nobody can be erased while an import is under way."""
        return Erased.stored()

    def customer_book(
        self, store: Store, contacts: Iterable[Contact], ids: Iterable[int] = ()
    ) -> CustomerBook:
        return CustomerBook(store.pk, self.import_id, contacts, ids, self.dry_run)

    def save_customers(
        self, book: CustomerBook, statements: Sequence[tuple[Entry, Statement]], tally: Tally
    ) -> set[int]:
        """Returns the positions of the statements that changed somebody's consent."""
        book.save()
        tally.customers_created += len(book.created)
        outcome = apply_consent(
            book.store_id,
            book.consent_records(),
            [(entry.id or 0, said) for entry, said in statements],
            import_id=self.import_id,
            now=self.imported_at,
            dry_run=self.dry_run,
        )
        tally.yeses_not_applied += outcome.not_applied
        return outcome.effective
