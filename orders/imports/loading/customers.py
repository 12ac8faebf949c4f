"""Loads customers. An import never brings back someone who opted out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from orders.files.cells import BadCell
from orders.files.records import Record
from orders.imports.loading.base import Batch, Loader, Tally
from orders.imports.reading.rows import Values
from orders.imports.reading.spool import natural
from orders.sales.erased import Erased
from orders.sales.rules import Contact, Decision
from tenants.accounts.models import Store

_SOURCE = "customer file"


@dataclass(frozen=True)
class CustomerRow:
    contact: Contact
    details: dict[str, str]
    decisions: list[Decision]


@dataclass(frozen=True)
class IncomingCustomer:
    store: Store
    rows: list[CustomerRow]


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
                values = self.reader.values(record[1])
                store = self.reader.stores.named(values.get("store"))
                contact = self.reader.contact(values)
                if not any(contact):
                    raise BadCell("missing_customer_id", "The row has no id, e-mail or phone.")
            except BadCell as bad:
                self.reject(tally, [record], bad)
                continue
            details = contact._asdict() | self.reader.description(values)
            row = CustomerRow(contact, details, self._decisions(values, store))
            people.setdefault((store, next(filter(None, contact))), []).append(row)
        for (store, _), rows in people.items():
            yield IncomingCustomer(store, rows)

    def without_erased(
        self, items: list[IncomingCustomer], erased: Erased, tally: Tally
    ) -> list[IncomingCustomer]:
        others = []
        for item in items:
            if any(erased.alias_for(item.store.pk, row.contact) for row in item.rows):
                tally.duplicates += len(item.rows)
            else:
                others.append(item)
        return others

    def load_store(
        self, store: Store, items: Sequence[IncomingCustomer], batch: Batch, *, write: bool
    ) -> None:
        tally = batch.tally
        contacts = (row.contact for item in items for row in item.rows)
        book = self.customer_book(store, contacts, write=write)
        for item in items:
            # A customer's rows are joined first, so that the same file again changes nothing.
            details = {name: v for row in item.rows for name, v in row.details.items() if v}
            contact = Contact(*(details.get(name, "") for name in Contact._fields))
            known = book.find(contact)
            customer = known or book.create(contact)
            answer = customer.consent.value
            # A row that lacks the record's strongest identifier only fills its blanks, or two
            # rows that reach one record by different keys would overwrite each other for ever.
            changed = book.describe(customer, details, overwrite=not customer.outranks(contact))
            for decision in (decision for row in item.rows for decision in row.decisions):
                if decision.value == "no" and contact.email and not contact.external_id:
                    changed |= book.opt_out(contact.email, decision)
                else:
                    book.decide(customer, decision)
            changed |= customer.consent.value != answer

            rows = len(item.rows)
            distinct = len({repr(row) for row in item.rows}) if rows > 1 else 1
            counted = distinct if changed or not known else 0
            tally.accepted += not known
            tally.updated += counted - (not known)
            tally.duplicates += rows - counted
        tally.customers_created += len(book.created)
        batch.before_writing()
        book.save()

    def _decisions(self, values: Values, store: Store) -> list[Decision]:
        stated_at, in_at, out_at = (
            self.reader.moment(values, name, store.zone)
            for name in ("consent_at", "opted_in_at", "opted_out_at")
        )
        source = self.reading.preset or _SOURCE
        says_no = False in (values.get("consent"), values.get("other_consent"))
        says_no |= True in (values.get("opted_out"), values.get("list_status"))
        decisions = []
        if says_no or out_at:
            at = out_at or (stated_at if values.get("consent") is False else None)
            decisions.append(Decision("no", at or self.imported_at, source))
        says_yes = values.get("consent") or (in_at and "consent" not in self.reading.columns)
        if says_yes and not says_no:
            at = stated_at or in_at
            # A yes dated in the future would outrank every opt-out until then.
            is_credible = at and at <= self.imported_at + timedelta(days=1)
            decisions.append(Decision("yes", at if is_credible else None, source))
        return decisions
