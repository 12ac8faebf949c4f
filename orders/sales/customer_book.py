"""Finds, creates and updates a batch of one store's customers. Use it under the sales lock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from uuid import UUID

from orders.sales.consent import NO_CONSENT, Record
from orders.sales.contact_index import ContactIndex, keys_of
from orders.sales.models import Customer, CustomerChange
from orders.sales.rehearsal import Rehearsal
from orders.sales.rules import Contact
from tenants.database.bulk import find_rows, insert_rows, reserve_ids, update_rows

DESCRIPTIONS = ("name", "address", "address2", "city", "postcode", "region", "country")
DETAILS = (*Contact._fields, *DESCRIPTIONS)
_NO_DESCRIPTION = ("",) * len(DESCRIPTIONS)
_AFTER_EVERY_ID = 2**63


@dataclass(slots=True, eq=False)
class Entry:
    id: int | None  # None until the book is saved
    seniority: int
    details: dict[str, str]  # in the order of DETAILS
    before: dict[str, str] = field(default_factory=dict)

    def contradicts(self, contact: Contact) -> bool:
        """Whether the strongest identifier that both have says that they differ."""
        for name, theirs in zip(Contact._fields, contact, strict=True):
            if theirs and self.details[name]:
                return theirs != self.details[name]
        return False

    def is_known_by(self, contact: Contact) -> bool:
        """Whether the record has the strongest of the contact's identifiers."""
        for name, theirs in zip(Contact._fields, contact, strict=True):
            if theirs:
                return theirs == self.details[name]
        return False

    def outranks(self, contact: Contact) -> bool:
        """Whether the record has a stronger identifier than any of the contact's."""
        for name, theirs in zip(Contact._fields, contact, strict=True):
            if theirs or self.details[name]:
                return not theirs
        return False


class CustomerBook:
    def __init__(
        self,
        store_id: int,
        import_id: UUID | None,
        contacts: Iterable[Contact],
        ids: Iterable[int] = (),
        rehearsal: Rehearsal | None = None,
        absent: Set[str] = frozenset(),
    ) -> None:
        """Loads every record that `contacts` could mean, and those with these `ids`.

        With a `rehearsal`, the book is saved there and the database is only read.
        `absent` are external ids that have just been looked for in vain, under the same lock.
        """
        self.store_id, self.import_id, self._rehearsal = store_id, import_id, rehearsal
        self.by_id: dict[int, Entry] = {}
        self.created: list[Entry] = []
        self._index: ContactIndex[Entry] = ContactIndex()
        self._changed: dict[Entry, None] = {}

        contacts = set(contacts)
        self._load("external_id", {contact.external_id for contact in contacts}.difference(absent))
        known = {entry.details["external_id"] for entry in self.by_id.values()}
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
        details = dict(zip(DETAILS, contact + _NO_DESCRIPTION, strict=True))
        entry = Entry(None, _AFTER_EVERY_ID + len(self.created), details)
        self.created.append(entry)
        self._index.add(entry, contact)
        return entry

    def find_or_create(self, contact: Contact) -> Entry:
        return self.find(contact) or self.create(contact)

    def describe(self, entry: Entry, details: Mapping[str, str], *, overwrite: bool) -> bool:
        """Says whether anything changed. A blank never erases what is known."""
        known = entry.details
        news = {
            name: value
            for name, value in details.items()
            if value and value != known[name] and (overwrite or not known[name])
        }
        if not news:
            return False
        for name in news:
            entry.before.setdefault(name, known[name])
        if news.keys().isdisjoint(Contact._fields):
            known.update(news)
        else:
            self._index.remove(entry, known.values())
            known.update(news)
            self._index.add(entry, known.values())
        self._changed[entry] = None
        return True

    def save(self, ids: Sequence[int] = ()) -> None:
        """`ids` are for the created records, if they have been reserved already."""
        changed = [entry for entry in self._changed if entry.id]
        if self._rehearsal:
            for entry in self.created:
                entry.id = next(self._rehearsal.ids)
            self._rehearsal.keep(self.store_id, list(map(_row, changed + self.created)))
            return

        shared = {"store_id": self.store_id, "import_id": self.import_id}
        update_rows(Customer, DETAILS, [_row(entry) for entry in changed])
        ids = ids or reserve_ids(Customer, len(self.created))
        for entry, pk in zip(self.created, ids, strict=True):
            entry.id = pk
        insert_rows(
            Customer, ("id", *DETAILS), list(map(_row, self.created)), **shared, **NO_CONSENT
        )
        changes = [
            (entry.id, entry.before, {name: entry.details[name] for name in entry.before})
            for entry in changed
            if entry.before
        ]
        insert_rows(CustomerChange, ("customer_id", "before", "after"), changes, **shared)

    def consent_records(self) -> Iterator[Record]:
        """Every record in the book, as `apply_consent` takes them. The book must be saved."""
        for pk, entry in self.by_id.items():
            yield Record(pk, entry.details["email"], entry.before.get("email"))
        for entry in self.created:
            assert entry.id
            yield Record(entry.id, entry.details["email"])

    def _load(self, name: str, values: set[str] | set[int], lacking: Sequence[str] = ()) -> None:
        values = values - {""}
        found = find_rows(
            Customer, ("id", *DETAILS), name, values, store_id=self.store_id, blank=lacking
        )
        if self._rehearsal:
            found = self._rehearsal.customers(self.store_id, name, values, found, lacking)
        for pk, *stored in sorted(found):
            if pk not in self.by_id:
                details = dict(zip(DETAILS, stored, strict=True))
                details["external_id"] = details["external_id"] or ""
                entry = self.by_id[pk] = Entry(pk, pk, details)
                self._index.add(entry, details.values())


def _row(entry: Entry) -> tuple[object, ...]:
    external_id, *details = entry.details.values()
    return (entry.id, external_id or None, *details)
