"""Loads customers. An import never brings back someone who opted out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from orders.files.cells import BadCell, squash
from orders.files.records import Malformed, Record
from orders.imports.loading.base import Batch, Loader, Tally
from orders.imports.reading.consent_columns import statements_in
from orders.imports.reading.spool import natural
from orders.sales.consent_rules import Statement
from orders.sales.customer_book import CustomerBook, Entry
from orders.sales.erased import Erased
from orders.sales.rules import Contact
from tenants.accounts.models import Store

# A sync reads the ids from the shop itself, so they cannot be another system's.
_SYNC_PRESETS = {"Shopify sync"}
_ANOTHER_PERSON = BadCell(
    "conflicting_identity",
    "This id belongs to a customer with another name and another e-mail address. If the file is "
    "not from this store's shop, revert it. If it is the same person, replay the row with their "
    "stored name, and then import the file again.",
)


@dataclass(frozen=True)
class CustomerRow:
    contact: Contact
    details: dict[str, str]
    statements: list[Statement]
    record: Record = field(repr=False)


@dataclass(frozen=True)
class IncomingCustomer:
    store: Store
    rows: list[CustomerRow]
    is_quarantined: bool = False  # Then only its noes are applied.


class CustomerLoader(Loader):
    def key_of(self, cells: list[str]) -> str:
        """Rows with ids come first, so that a row with only an address finds their records."""
        for rank, name in enumerate(("customer_id", "email", "phone")):
            value = self.reader.raw_id(cells, name)
            if value and value.lower() not in self.reader.nobody:
                return f"{rank}{natural(value.lower() if rank else value)}"
        return ""

    def read_group(
        self, key: str, records: list[Record], tally: Tally
    ) -> Iterator[IncomingCustomer]:
        people: dict[tuple[Store, str], list[CustomerRow]] = {}
        for record in records:
            try:
                store, row = self._read_row(record)
            except BadCell as bad:
                self.reject(tally, [record], bad)
                # An opt-out must not wait until someone has corrected its date.
                with suppress(BadCell):
                    store, row = self._read_row(self._without_bad_cells(record))
                    yield IncomingCustomer(store, [row], is_quarantined=True)
                continue
            people.setdefault((store, next(filter(None, row.contact))), []).append(row)
        for (store, _), rows in people.items():
            yield IncomingCustomer(store, rows)

    def _read_row(self, record: Record) -> tuple[Store, CustomerRow]:
        values = self.reader.values(record[1])
        store = self.reader.stores.named(values.get("store"))
        contact = self.reader.contact(values)
        if not any(contact):
            raise BadCell("missing_customer_id", "The row has no id, e-mail or phone.")
        details = contact._asdict() | self.reader.description(values)
        said = statements_in(self.reader, record[1], values, store, self.imported_at)
        return store, CustomerRow(contact, details, said, record)

    def _without_bad_cells(self, record: Record) -> Record:
        """A bad store stays, since a blank one would mean the default store."""
        line, cells = record
        if isinstance(cells, Malformed):
            return record
        readable = list(cells)
        for name, at in self.reading.columns.items():
            try:
                self.reader.parsers[name](cells[at])
            except BadCell:
                if name != "store":
                    readable[at] = ""
        return line, readable

    def without_erased(
        self, items: list[IncomingCustomer], erased: Erased, tally: Tally
    ) -> list[IncomingCustomer]:
        others = []
        for item in items:
            if any(erased.alias_for(item.store.pk, row.contact) for row in item.rows):
                tally.duplicates += 0 if item.is_quarantined else len(item.rows)
            else:
                others.append(item)
        return others

    def load_store(
        self, store: Store, items: Sequence[IncomingCustomer], batch: Batch, *, write: bool
    ) -> None:
        tally = batch.tally
        contacts = [row.contact for item in items for row in item.rows]
        opting_out = [
            Contact(email=row.contact.email)
            for item in items
            for row in item.rows
            if any(said.is_no for said in row.statements)
        ]
        book = self.customer_book(store, contacts + opting_out, write=write)
        statements: list[tuple[Entry, Statement]] = []
        unchanged: list[tuple[list[CustomerRow], range]] = []
        held: list[CustomerRow] = []
        for item in items:
            if item.is_quarantined:
                held += item.rows
                continue
            rows, strangers = self._split_strangers(item.rows, book)
            for row in strangers:
                self.reject(tally, [row.record], _ANOTHER_PERSON)
            held += strangers
            if not rows:
                continue
            # A customer's rows are joined first, so that the same file again changes nothing.
            details = {name: v for row in rows for name, v in row.details.items() if v}
            contact = Contact(*(details.get(name, "") for name in Contact._fields))
            known = book.find(contact)
            customer = known or book.create(contact)
            # A row that lacks the record's strongest identifier only fills its blanks, or two
            # rows that reach one record by different keys would overwrite each other for ever.
            changed = book.describe(customer, details, overwrite=not customer.outranks(contact))
            first = len(statements)
            statements += [(customer, said) for row in rows for said in row.statements]
            if changed or not known:
                _count_applied(tally, rows, is_new=not known)
            else:
                unchanged.append((rows, range(first, len(statements))))
        for row in held:
            # The row's id may be another customer's, so its no goes to its address if it has one.
            email = row.contact.email
            giver = Contact(email=email) if email else row.contact
            statements += [
                (book.find_or_create(giver), said._replace(by_address=bool(email)))
                for said in row.statements
                if said.is_no
            ]
        tally.customers_created += len(book.created)
        batch.before_writing()
        book.save()
        effective = self.apply_consent(book, statements, tally, write=write)
        for rows, positions in unchanged:
            if effective.isdisjoint(positions):
                tally.duplicates += len(rows)
            else:
                _count_applied(tally, rows, is_new=False)

    def _split_strangers(
        self, rows: list[CustomerRow], book: CustomerBook
    ) -> tuple[list[CustomerRow], list[CustomerRow]]:
        """Of the rows with one id, its customer's, and those with another name and address."""
        external_id = rows[0].contact.external_id
        if not external_id or self.reading.preset in _SYNC_PRESETS:
            return rows, []
        stored = book.find(Contact(external_id))
        owner = stored.details if stored else rows[0].details
        own: list[CustomerRow] = []
        strangers: list[CustomerRow] = []
        for row in rows:
            (strangers if _is_someone_else(row.details, owner) else own).append(row)
        return own, strangers


def _is_someone_else(details: dict[str, str], owner: dict[str, str]) -> bool:
    if not all(person.get(name) for person in (details, owner) for name in ("name", "email")):
        return False
    return details["email"] != owner["email"] and squash(details["name"]) != squash(owner["name"])


def _count_applied(tally: Tally, rows: list[CustomerRow], *, is_new: bool) -> None:
    distinct = len({repr(row) for row in rows}) if len(rows) > 1 else 1
    tally.accepted += is_new
    tally.updated += distinct - is_new
    tally.duplicates += len(rows) - distinct
