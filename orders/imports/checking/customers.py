"""Checks a batch of customer rows, and gathers the rows that are about one person."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from orders.files.cells import BadCell
from orders.files.records import Malformed, Record
from orders.imports.checking.base import Batch, Checker
from orders.imports.reading.consent_columns import statements_in
from orders.imports.reading.rows import contact_of
from orders.imports.staging import Groups, natural
from orders.sales.consent_rules import QUARANTINED_ROW, Statement
from orders.sales.customer_book import Details
from orders.sales.rules import Contact

_IDENTIFIERS = ("customer_id", "email", "phone")


@dataclass(frozen=True)
class CustomerRow:
    position: int = field(compare=False)
    store_id: int
    contact: Contact
    details: Details
    statements: tuple[Statement, ...]


class IncomingCustomer(NamedTuple):
    rows: list[CustomerRow]
    is_quarantined: bool = False  # Then only its noes are applied.
    has_all_tags: bool = False  # The file has a column for them, so a blank means none.


class CustomerChecker(Checker):
    def keys_of(self, records: Sequence[Record]) -> Iterable[str]:
        return [self._key_of(cells) for _, cells in records]

    def _key_of(self, cells: list[str]) -> str:
        """Rows with ids come first, so that a row with only an address finds their records."""
        for rank, name in enumerate(_IDENTIFIERS):
            value = self.reader.raw_id(cells, name)
            if value and value.lower() not in self.reader.nobody:
                return f"{rank}{natural(value.lower() if rank else value)}"
        return ""

    def check(self, groups: Groups) -> Batch:
        batch = Batch(self.reader, groups)
        people: defaultdict[tuple[str, int, str], list[CustomerRow]] = defaultdict(list)
        bad_rows = []
        for at, row in enumerate(self._read(groups.records, range(len(groups.records)))):
            if isinstance(row, BadCell):
                batch.reject([at], row)
                bad_rows.append(at)
            else:
                people[groups.keys[at], row.store_id, next(filter(None, row.contact))].append(row)
        # An opt-out must not wait until someone has corrected its date.
        readable = [self._without_bad_cells(groups.records[at]) for at in bad_rows]
        has_tags = "shop_tags" in self.plan.columns
        items = [IncomingCustomer(rows, has_all_tags=has_tags) for rows in people.values()]
        for row in self._read(readable, bad_rows):
            if not isinstance(row, BadCell):
                said = tuple(s._replace(source=QUARANTINED_ROW) for s in row.statements)
                items.append(IncomingCustomer([replace(row, statements=said)], is_quarantined=True))
        for item in sorted(items, key=lambda item: item.rows[0].position):
            batch.by_store[item.rows[0].store_id].append(item)
        return batch

    def _read(
        self, records: Sequence[Record], positions: Sequence[int]
    ) -> Iterator[CustomerRow | BadCell]:
        rows = self.reader.parse(records)
        stores = rows.apply(self.reader.stores.named, rows["store"])
        contacts = rows.apply(_required_contact, *map(rows.__getitem__, _IDENTIFIERS))
        for at, description in enumerate(self.reader.descriptions(rows)):
            if at in rows.faults:
                yield rows.faults[at]
                continue
            store, contact = stores[at], contacts[at]
            said = statements_in(
                self.plan, records[at][1], rows.row(at), contact.email, store, self.imported_at
            )
            yield CustomerRow(positions[at], store.pk, contact, contact + description, tuple(said))

    def _without_bad_cells(self, record: Record) -> Record:
        """A bad store stays, since a blank one would mean the default store."""
        line, cells = record
        if isinstance(cells, Malformed):
            return record
        readable = list(cells)
        for name, at in self.plan.columns.items():
            try:
                self.reader.parsers[name](cells[at])
            except BadCell:
                if name != "store":
                    readable[at] = ""
        return line, readable


def _required_contact(*identifiers: str | BadCell | None) -> Contact:
    if not any(contact := contact_of(*identifiers)):
        raise BadCell("missing_customer_id", "The row has no id, e-mail or phone.")
    return contact
