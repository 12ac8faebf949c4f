"""Merges a batch of one store's customers. An import never brings back someone who opted out."""

from orders.files.cells import BadCell, squash
from orders.imports.checking.base import Batch, Tally
from orders.imports.checking.customers import CustomerRow, IncomingCustomer
from orders.imports.merging.base import Merger
from orders.sales.consent_rules import Statement
from orders.sales.customer_book import DETAILS, CustomerBook, Details, Entry
from orders.sales.rules import Contact
from tenants.accounts.models import Store

_ANOTHER_PERSON = BadCell(
    "conflicting_identity",
    "This id belongs to a customer with another name and another e-mail address. If the file is "
    "not from this store's shop, revert it. If it is the same person, import the row with their "
    "stored name, and then import the file again.",
)
_NAME, _EMAIL = DETAILS.index("name"), DETAILS.index("email")


class CustomerMerger(Merger):
    def merge_store(self, store: Store, items: list[IncomingCustomer], batch: Batch) -> None:
        tally = batch.tally
        items = self._without_erased(store, items, tally)
        all_rows = [row for item in items for row in item.rows]
        opting_out = [
            Contact(email=row.contact.email)
            for row in all_rows
            if any(said.is_no for said in row.statements)
        ]
        book = self.customer_book(store, [row.contact for row in all_rows] + opting_out)
        statements: list[tuple[Entry, Statement]] = []
        unchanged: list[tuple[list[CustomerRow], range]] = []
        for item in items:
            if item.is_quarantined:
                statements += _noes_of_held_row(item.rows[0], book)
                continue
            rows, strangers = self._split_strangers(item.rows, book)
            for row in strangers:
                batch.reject([row.position], _ANOTHER_PERSON)
                statements += _noes_of_held_row(row, book)
            if not rows:
                continue
            details = _joined(rows)
            contact = Contact._make(details[: len(Contact._fields)])
            known = book.find(contact)
            customer = known or book.create(contact)
            # A row that lacks the record's strongest identifier only fills its blanks, or two
            # rows that reach one record by different keys would overwrite each other for ever.
            overwrite = not customer.outranks(contact)
            changed = book.describe(
                customer, details, overwrite=overwrite, has_all_tags=item.has_all_tags
            )
            first = len(statements)
            # The noes go first, so that a yes which one of them outranks is counted as not applied.
            answers = [said for row in rows for said in row.statements]
            statements += [(customer, s) for s in sorted(answers, key=lambda s: not s.is_no)]
            if changed or not known:
                _count_applied(tally, rows, is_new=not known)
            else:
                unchanged.append((rows, range(first, len(statements))))
        effective = self.save_customers(book, statements, tally)
        for rows, positions in unchanged:
            if effective.isdisjoint(positions):
                tally.duplicates += len(rows)
            else:
                _count_applied(tally, rows, is_new=False)

    def _without_erased(
        self, store: Store, items: list[IncomingCustomer], tally: Tally
    ) -> list[IncomingCustomer]:
        others = []
        for item in items:
            if not self.erased or not any(
                self.erased.alias_for(store.pk, row.contact) for row in item.rows
            ):
                others.append(item)
            elif not item.is_quarantined:
                tally.duplicates += len(item.rows)
        return others

    def _split_strangers(
        self, rows: list[CustomerRow], book: CustomerBook
    ) -> tuple[list[CustomerRow], list[CustomerRow]]:
        """Of the rows with one id, its customer's, and those with another name and address."""
        external_id = rows[0].contact.external_id
        # A sync reads the ids from the shop itself, so they cannot be another system's.
        if not external_id or self.is_sync:
            return rows, []
        owner = (book.find(Contact(external_id)) or rows[0]).details
        own: list[CustomerRow] = []
        strangers: list[CustomerRow] = []
        for row in rows:
            (strangers if _is_someone_else(row.details, owner) else own).append(row)
        return own, strangers


def _joined(rows: list[CustomerRow]) -> Details:
    """A customer's rows are joined first, so that the same file again changes nothing."""
    details = rows[0].details
    for row in rows[1:]:
        details = tuple(new or old for new, old in zip(row.details, details, strict=True))
    return details


def _noes_of_held_row(row: CustomerRow, book: CustomerBook) -> list[tuple[Entry, Statement]]:
    """The row's id may be another customer's, so its no goes to its address if it has one."""
    email = row.contact.email
    giver = Contact(email=email) if email else row.contact
    return [
        (book.find_or_create(giver), said._replace(by_address=bool(email)))
        for said in row.statements
        if said.is_no
    ]


def _is_someone_else(details: Details, owner: Details) -> bool:
    if not all(person[at] for person in (details, owner) for at in (_NAME, _EMAIL)):
        return False
    return details[_EMAIL] != owner[_EMAIL] and squash(details[_NAME]) != squash(owner[_NAME])


def _count_applied(tally: Tally, rows: list[CustomerRow], *, is_new: bool) -> None:
    distinct = len(set(rows)) if len(rows) > 1 else 1
    tally.accepted += is_new
    tally.updated += distinct - is_new
    tally.duplicates += len(rows) - distinct
