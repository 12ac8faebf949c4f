"""Finds, creates and updates a batch of one store's customers. Use it under the sales lock."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from uuid import UUID

from orders.sales.contact_index import ContactIndex, keys_of
from orders.sales.models import ConsentEvent, Customer, CustomerChange, OptOut
from orders.sales.rehearsal import Rehearsal
from orders.sales.rules import UNDECIDED, Contact, Decision
from tenants.database.bulk import find_rows, insert_rows, reserve_ids, update_rows

DESCRIPTIONS = ("name", "address", "address2", "city", "postcode", "region", "country")
DETAILS = (*Contact._fields, *DESCRIPTIONS)
_STORED = (*DETAILS, "consent", "consent_at", "consent_source")
_NO_DESCRIPTION = ("",) * len(DESCRIPTIONS)
_AFTER_EVERY_ID = 2**63


@dataclass(slots=True, eq=False)
class Entry:
    id: int | None  # None until the book is saved
    seniority: int
    details: dict[str, str]  # in the order of DETAILS
    consent: Decision = UNDECIDED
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
        import_id: UUID,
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
        self._new_addresses: dict[Entry, None] = {}
        self._events: dict[tuple[Entry, str], Decision] = {}
        self._opt_outs: dict[str, Decision] = {}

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
        self._new_addresses[entry] = None
        return entry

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
        if "email" in news:
            self._new_addresses[entry] = None
        return True

    def decide(self, entry: Entry, decision: Decision) -> bool:
        """Says whether the customer's answer changed."""
        answer = entry.consent.value
        wins = decision.overrides(entry.consent)
        if wins:
            entry.consent = decision
            self._changed[entry] = None
        # A no is kept even when a later yes outranks it, in case that yes is taken back.
        if wins or (decision.value == "no" and entry.consent.value == "yes"):
            key = (entry, decision.value)
            if decision.overrides(self._events.get(key, UNDECIDED)):
                self._events[key] = decision
        return entry.consent.value != answer

    def opt_out(self, email: str, decision: Decision) -> bool:
        """Says whether any record's answer changed."""
        if decision.overrides(self._opt_outs.get(email, UNDECIDED)):
            self._opt_outs[email] = decision
        return sum(self.decide(entry, decision) for entry in self._index.having("email", email)) > 0

    def save(self, ids: Sequence[int] = ()) -> None:
        """`ids` are for the created records, if they have been reserved already."""
        opt_outs = self._apply_opt_outs()
        changed = [entry for entry in self._changed if entry.id]
        if self._rehearsal:
            for entry in self.created:
                entry.id = next(self._rehearsal.ids)
            self._rehearsal.keep(self.store_id, list(map(_row, changed + self.created)), opt_outs)
            return

        shared = {"store_id": self.store_id, "import_id": self.import_id}
        rows = [(email, decision.at, decision.source) for email, decision in opt_outs.items()]
        insert_rows(OptOut, ("email", "at", "source"), rows, store_id=self.store_id)
        update_rows(Customer, _STORED, [_row(entry) for entry in changed])
        ids = ids or reserve_ids(Customer, len(self.created))
        for entry, pk in zip(self.created, ids, strict=True):
            entry.id = pk
        insert_rows(Customer, ("id", *_STORED), [_row(entry) for entry in self.created], **shared)
        changes = [
            (entry.id, entry.before, {name: entry.details[name] for name in entry.before})
            for entry in changed
            if entry.before
        ]
        insert_rows(CustomerChange, ("customer_id", "before", "after"), changes, **shared)
        insert_rows(ConsentEvent, ("customer_id", *Decision._fields), self._new_events(), **shared)

    def _load(self, name: str, values: set[str] | set[int], lacking: Sequence[str] = ()) -> None:
        values = values - {""}
        found = find_rows(
            Customer, ("id", *_STORED), name, values, store_id=self.store_id, blank=lacking
        )
        if self._rehearsal:
            found = self._rehearsal.customers(self.store_id, name, values, found, lacking)
        for pk, *stored in sorted(found):
            if pk not in self.by_id:
                details = dict(zip(DETAILS, stored, strict=False))
                details["external_id"] = details["external_id"] or ""
                entry = self.by_id[pk] = Entry(pk, pk, details, Decision(*stored[len(DETAILS) :]))
                self._index.add(entry, details.values())

    def _apply_opt_outs(self) -> dict[str, Decision]:
        """Returns the opt-outs by address that are not yet stored."""
        addresses = {entry.details["email"] for entry in self._new_addresses} - {""}
        wanted = addresses | self._opt_outs.keys()
        stored = find_rows(
            OptOut, ("at", "email", "source"), "email", wanted, store_id=self.store_id
        )
        standing = {email: Decision("no", at, source) for at, email, source in sorted(stored)}
        if self._rehearsal:
            standing |= self._rehearsal.opt_outs(self.store_id, wanted)
        news = {
            email: decision
            for email, decision in self._opt_outs.items()
            if decision.overrides(standing.get(email, UNDECIDED))
        }
        standing.update(news)
        for entry in self._new_addresses:
            if decision := standing.get(entry.details["email"]):
                self.decide(entry, decision)
        return news

    def _new_events(self) -> list[tuple[object, ...]]:
        """An outranked no is news only if it is later than every no that is stored."""
        outranked = [
            entry.id
            for entry, value in self._events
            if entry.id in self.by_id and value != entry.consent.value
        ]
        fields = ("customer_id", *Decision._fields)
        stored = find_rows(ConsentEvent, fields, "customer_id", outranked, store_id=self.store_id)
        events = {(entry.id, value): decision for (entry, value), decision in self._events.items()}
        for pk, *answer in stored:
            known = Decision(*answer)
            if (new := events.get((pk, known.value))) and not new.overrides(known):
                del events[pk, known.value]
        return [(pk, *events[pk, value]) for pk, value in sorted(events)]


def _row(entry: Entry) -> tuple[object, ...]:
    external_id, *details = entry.details.values()
    return (entry.id, external_id or None, *details, *entry.consent)
