"""Stores what customers have said about marketing, and keeps their records' consent in step.

Every yes and no is a `ConsentEvent`. A record's consent is derived from its own events, and from
every no that was given for its e-mail address. Each function takes a batch of one store's records,
makes a fixed number of queries, and must be called under the sales lock.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple
from uuid import UUID

from orders.sales.consent_rules import (
    UNDECIDED,
    ConsentKind,
    NotApplied,
    Statement,
    decide,
    why_not_applied,
)
from orders.sales.models import ConsentEvent, Customer
from tenants.database.bulk import find_rows, insert_rows, update_rows

CONSENT_FIELDS = ("consent", "consent_at", "consent_source")
NO_CONSENT: dict[str, Any] = dict(zip(CONSENT_FIELDS, ("unknown", None, ""), strict=True))
_AFTER_EVERY_ID = 2**63


class Record(NamedTuple):
    id: int
    email: str
    former_email: str | None = None  # only if this batch has changed or filled in the address


@dataclass
class ConsentOutcome:
    # The positions of the statements that changed some record's answer.
    effective: set[int] = field(default_factory=set)
    not_applied: Counter[str] = field(default_factory=Counter)  # yeses, by reason


def apply_consent(
    store_id: int,
    records: Iterable[Record],
    statements: Sequence[tuple[int, Statement]],
    *,
    import_id: UUID | None,
    now: datetime,
    write: bool = True,
) -> ConsentOutcome:
    """Call it once the batch's records are saved. Each statement comes with its record's id.

    `records` are those that the statements name, and those that the batch has created or given
    another address. Without `write`, the records need not exist and nothing is stored.
    """
    records = list(records)
    moved = [record for record in records if record.former_email is not None]
    ledger = _Ledger(store_id)
    ledger.read_opt_outs(
        [record.email for record in records]
        + [record.former_email or "" for record in moved]
        + [said.email for _, said in statements]
    )
    named = {pk for pk, _ in statements} | {record.id for record in moved}
    addresses = {r.id: r.email for r in records if r.id in named or r.email in ledger.opt_outs}
    ledger.read_events(addresses)

    carried = [record for record in moved if ledger.carry_opt_outs(record)]
    outcome = ConsentOutcome()
    new: dict[int, tuple[int, Statement]] = {}
    yeses = []
    # Newest first, so that of a customer's many ticked orders only the last one is stored.
    for at, (pk, given) in sorted(enumerate(statements), key=lambda s: s[1][1].rank, reverse=True):
        if given.is_no:
            said = given._replace(email=given.email or addresses[pk])
        elif given.email in ("", addresses[pk]):
            yeses.append((pk, given))
            # A date in the future would outrank every no until then, so it counts as none.
            said = given._replace(email="", at=given.at if given.at and given.at <= now else None)
        else:
            outcome.not_applied[NotApplied.OTHER_ADDRESS.value] += 1
            continue
        if ledger.add(pk, said):
            new[at] = pk, said

    opted_out = {said.email for _, said in new.values()} | {record.email for record in carried}
    others = find_rows(Customer, ("id", "email"), "email", opted_out - {""}, store_id=store_id)
    ledger.read_events([pk for pk, _ in others if pk not in addresses])
    addresses = dict(others) | addresses

    standing = {pk: ledger.standing(pk, email) for pk, email in addresses.items()}
    changed = _update_records(store_id, standing, write=write)
    silenced = {addresses[pk] for pk in changed if standing[pk].is_no} - {""}
    for at, (pk, said) in new.items():
        if (pk in changed and said.value == standing[pk].value) or said.email in silenced:
            outcome.effective.add(at)
    outcome.not_applied.update(
        why_not_applied(yes, standing[pk], now).value for pk, yes in yeses if standing[pk].is_no
    )
    if write:
        ledger.save(import_id)
    return outcome


def refresh_consent(
    store_id: int, customer_ids: Collection[int], emails: Collection[str] = ()
) -> None:
    """Derives consent again for these records and addresses, after their events have changed."""
    fields = ("id", "email")
    addresses = dict(
        find_rows(Customer, fields, "id", customer_ids, store_id=store_id)
        + find_rows(Customer, fields, "email", set(emails) - {""}, store_id=store_id)
    )
    ledger = _Ledger(store_id)
    ledger.read_opt_outs(addresses.values())
    ledger.read_events(addresses)
    standing = {pk: ledger.standing(pk, email) for pk, email in addresses.items()}
    _update_records(store_id, standing, write=True)


def _update_records(store_id: int, standing: Mapping[int, Statement], *, write: bool) -> set[int]:
    """Returns the records whose answer is now another."""
    rows = find_rows(Customer, ("id", *CONSENT_FIELDS), "id", standing, store_id=store_id)
    stored = {row[0]: row for row in rows}
    updates, changed = [], set()
    for pk, said in standing.items():
        old = stored.get(pk) or (pk, *NO_CONSENT.values())
        if (row := (pk, said.value, said.at, said.source)) != old:
            updates.append(row)
        if said.value != old[1]:
            changed.add(pk)
    if write:
        update_rows(Customer, CONSENT_FIELDS, updates)
    return changed


class _Event(NamedTuple):
    id: int
    customer_id: int
    is_carried: bool
    said: Statement


class _Ledger:
    """The stored events of some records and addresses, and the new ones that will join them."""

    def __init__(self, store_id: int) -> None:
        self.store_id = store_id
        # For each address, its latest no of each kind and its last stored one. Only these can
        # decide anything, however many records share the address.
        self.opt_outs: dict[str, dict[str, _Event]] = {}
        self._own: defaultdict[int, list[_Event]] = defaultdict(list)
        self._new: list[_Event] = []
        self._ids = count(_AFTER_EVERY_ID)

    def read_opt_outs(self, emails: Iterable[str]) -> None:
        for event in self._read("email", set(emails) - {""}):
            self._note_opt_out(event)

    def read_events(self, customer_ids: Iterable[int]) -> None:
        for event in self._read("customer_id", customer_ids):
            self._own[event.customer_id].append(event)

    def standing(self, customer_id: int, email: str) -> Statement:
        events = self._about(customer_id, email)
        return decide([event.said for event in events]) if events else UNDECIDED

    def add(self, customer_id: int, said: Statement) -> bool:
        """Says whether it is news. Importing a file again must not store its answers again."""
        own = [event.said for event in self._own[customer_id] if not event.is_carried]
        alike = [
            s for s in own if (s.value, s.kind, s.email) == (said.value, said.kind, said.email)
        ]
        if any(s.kind == ConsentKind.CORRECTION for s in own):
            # What the correction set aside must not hide what has been said since.
            is_known = any(s.rank == said.rank for s in alike)
        else:
            is_known = any(s.rank >= said.rank for s in alike)
        if not is_known:
            self._append(customer_id, said, is_carried=False)
        return not is_known

    def carry_opt_outs(self, record: Record) -> bool:
        """A customer who has said no takes that to their new address. Says whether they did."""
        former = record.former_email or ""
        if not self.standing(record.id, former).is_no:
            return False
        noes = [event.said for event in self._about(record.id, former) if event.said.is_no]
        for said in {s.kind: s for s in sorted(noes, key=lambda s: s.rank)}.values():
            self._append(record.id, said._replace(email=record.email), is_carried=True)
        return True

    def save(self, import_id: UUID | None) -> None:
        insert_rows(
            ConsentEvent,
            ("customer_id", "is_carried", *Statement._fields),
            [(event.customer_id, event.is_carried, *event.said) for event in self._new],
            store_id=self.store_id,
            import_id=import_id,
        )

    def _about(self, customer_id: int, email: str) -> list[_Event]:
        events = (*self._own.get(customer_id, ()), *self.opt_outs.get(email, {}).values())
        return sorted(events, key=lambda event: event.id)

    def _append(self, customer_id: int, said: Statement, *, is_carried: bool) -> None:
        event = _Event(next(self._ids), customer_id, is_carried, said)
        self._new.append(event)
        self._own[customer_id].append(event)
        if said.email:
            self._note_opt_out(event)

    def _note_opt_out(self, event: _Event) -> None:
        kept = self.opt_outs.setdefault(event.said.email, {})
        kept["last stored"] = event
        if event.said.rank >= kept.get(event.said.kind, event).said.rank:
            kept[event.said.kind] = event

    def _read(self, key: str, values: Iterable[object]) -> list[_Event]:
        fields = ("id", "customer_id", "is_carried", *Statement._fields)
        rows = find_rows(ConsentEvent, fields, key, values, store_id=self.store_id)
        return [_Event(row[0], row[1], row[2], Statement(*row[3:])) for row in sorted(rows)]
