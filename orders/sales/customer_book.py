"""Finds, creates and updates a batch of one store's customers. Use it under the sales lock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from orders.sales.consent import NO_CONSENT, Record
from orders.sales.contact_index import ContactIndex, keys_of
from orders.sales.dry_run_store import DryRunStore
from orders.sales.models import Customer, CustomerChange
from orders.sales.order_book import note_new_refs
from orders.sales.rules import Contact
from orders.sales.search_index import CUSTOMER_INDEX
from tenants.database.bulk import find_rows, insert_rows, reserve_ids, update_rows

DESCRIPTIONS = ("name", "address", "address2", "city", "postcode", "region", "country", "shop_tags")
DETAILS = (*Contact._fields, *DESCRIPTIONS)
NO_DESCRIPTION = ("",) * len(DESCRIPTIONS)

Details = tuple[str, ...]  # The values of DETAILS, so it begins with those of a Contact.

_EMAIL = DETAILS.index("email")
_TAGS = DETAILS.index("shop_tags")
_IDENTIFIERS = slice(len(Contact._fields))
_AFTER_EVERY_ID = 2**63


@dataclass(slots=True, eq=False)
class Entry:
    """One customer record. A new one has no id until the book is saved."""

    id: int | None
    seniority: int
    details: Details
    as_stored: Details | None = None

    @property
    def contact(self) -> Contact:
        return Contact._make(self.details[_IDENTIFIERS])

    def contradicts(self, contact: Contact) -> bool:
        """Whether the strongest identifier that both have says that they differ."""
        for theirs, ours in zip(contact, self.details, strict=False):
            if theirs and ours:
                return theirs != ours
        return False

    def is_known_by(self, contact: Contact) -> bool:
        """Whether the record has the strongest of the contact's identifiers."""
        for theirs, ours in zip(contact, self.details, strict=False):
            if theirs:
                return theirs == ours
        return False

    def outranks(self, contact: Contact) -> bool:
        """Whether the record has a stronger identifier than any of the contact's."""
        for theirs, ours in zip(contact, self.details, strict=False):
            if theirs or ours:
                return not theirs
        return False


class CustomerBook:
    def __init__(
        self,
        store_id: int,
        import_id: UUID | None,
        contacts: Iterable[Contact],
        ids: Iterable[int] = (),
        dry_run: DryRunStore | None = None,
    ) -> None:
        """Loads every record that `contacts` could mean, and those with these `ids`.

        With `dry_run`, the book is saved there and the database is only read.
        """
        self.store_id, self.import_id, self._dry_run = store_id, import_id, dry_run
        self.by_id: dict[int, Entry] = {}
        self.created: list[Entry] = []
        self._index: ContactIndex[Entry] = ContactIndex()

        contacts = set(contacts)
        self._load("external_id", {contact.external_id for contact in contacts})
        known = {entry.details[0] for entry in self.by_id.values()}
        # A record with a stronger identifier of its own is someone else, so it is not read.
        wanted: defaultdict[tuple[str, tuple[str, ...]], set[str]] = defaultdict(set)
        for contact in contacts:
            if contact.external_id not in known:
                for name, value, stronger in keys_of(contact):
                    wanted[name, stronger].add(value)
        for (name, stronger), values in wanted.items():
            if name != "external_id":
                self._load(name, values, lacking=stronger)
        self._load("id", set(ids) - self.by_id.keys())

    def find(self, contact: Contact) -> Entry | None:
        """By id, else e-mail, else phone. Two ids are two records, even with one address."""
        return self._index.find(contact)

    def create(self, contact: Contact) -> Entry:
        entry = Entry(None, _AFTER_EVERY_ID + len(self.created), contact + NO_DESCRIPTION)
        self.created.append(entry)
        self._index.add(entry, contact)
        return entry

    def find_or_create(self, contact: Contact) -> Entry:
        return self._index.find(contact) or self.create(contact)

    def describe(
        self, entry: Entry, details: Details, *, overwrite: bool, has_all_tags: bool = False
    ) -> bool:
        """Says whether anything changed. A blank erases only tags, and only with both flags."""
        known = entry.details
        if details == known:
            return False
        first, second = (details, known) if overwrite else (known, details)
        merged = [a or b for a, b in zip(first, second, strict=True)]
        if overwrite and has_all_tags:
            merged[_TAGS] = details[_TAGS]
        entry.details = tuple(merged)
        if entry.details[_IDENTIFIERS] != known[_IDENTIFIERS]:
            self._index.remove(entry, known)
            self._index.add(entry, entry.details)
        return entry.details != known

    def save(self) -> None:
        changed = [entry for entry in self.by_id.values() if entry.details != entry.as_stored]
        ids = self._dry_run.ids if self._dry_run else reserve_ids(Customer, len(self.created))
        for entry, pk in zip(self.created, ids, strict=False):
            entry.id = pk
        if self._dry_run:
            self._dry_run.save(self.store_id, list(map(_row, changed + self.created)))
            return
        shared = {"store_id": self.store_id, "import_id": self.import_id}
        update_rows(Customer, DETAILS, list(map(_row, changed)))
        created = list(map(_row, self.created))
        insert_rows(Customer, ("id", *DETAILS), created, **shared, **NO_CONSENT)
        CUSTOMER_INDEX.add(self.store_id, DETAILS, created)
        changes = list(map(_change, changed))
        insert_rows(CustomerChange, ("customer_id", "before", "after"), changes, **shared)
        CUSTOMER_INDEX.refresh(pk for pk, old, _ in changes if old.keys() & CUSTOMER_INDEX.fields)
        note_new_refs(pk for pk, old, _ in changes if old.keys() & Contact._fields)

    def consent_records(self) -> Iterator[Record]:
        """Every record in the book, as `apply_consent` takes them. The book must be saved."""
        for entry in (*self.by_id.values(), *self.created):
            assert entry.id
            email, former = entry.details[_EMAIL], (entry.as_stored or entry.details)[_EMAIL]
            yield Record(entry.id, email, None if former == email else former)

    def _load(self, name: str, values: set[str] | set[int], lacking: Sequence[str] = ()) -> None:
        values = values - {""}
        found = find_rows(
            Customer, ("id", *DETAILS), name, values, store_id=self.store_id, blank=lacking
        )
        if self._dry_run:
            found = self._dry_run.overlay(self.store_id, found, name, values, lacking)
        for row in found:
            if (pk := row[0]) not in self.by_id:
                details = (row[1] or "", *row[2:])
                entry = self.by_id[pk] = Entry(pk, pk, details, details)
                self._index.add(entry, details)


def _row(entry: Entry) -> tuple[object, ...]:
    return (entry.id, entry.details[0] or None, *entry.details[1:])


def _change(entry: Entry) -> tuple[int, dict[str, str], dict[str, str]]:
    assert entry.id
    fields = zip(DETAILS, entry.as_stored or (), entry.details, strict=True)
    changed = [(name, old, new) for name, old, new in fields if old != new]
    return entry.id, {n: old for n, old, _ in changed}, {n: new for n, _, new in changed}
