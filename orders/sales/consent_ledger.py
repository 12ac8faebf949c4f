"""Holds a batch's consent events in memory: those that are stored, and the new ones."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple
from uuid import UUID

from orders.sales.consent_rules import QUARANTINED_ROW, ConsentKind, Statement, decide
from orders.sales.dry_run_store import DryRunStore
from orders.sales.models import ConsentEvent, Customer
from tenants.database.bulk import find_rows, insert_rows

_AFTER_EVERY_ID = 2**63


class _Event(NamedTuple):
    id: int
    customer_id: int
    import_id: UUID | None
    is_carried: bool
    said: Statement


_FIELDS = (*_Event._fields[:-1], *Statement._fields)


class ConsentLedger:
    def __init__(
        self, store_id: int, import_id: UUID | None = None, dry_run: DryRunStore | None = None
    ) -> None:
        """With `dry_run`, new events are saved there and the database is only read."""
        self.store_id, self.import_id, self._dry_run = store_id, import_id, dry_run
        # For each address, its latest no of each kind and its last stored one. Only these can
        # decide anything, however many records share the address.
        self.opt_outs: dict[str, dict[str, _Event]] = {}
        self._own: defaultdict[int, list[_Event]] = defaultdict(list)
        self._new: dict[int, _Event] = {}
        # What each record's own events come to, until it gets another.
        self._decided: dict[int, Statement] = {}
        self._ids = dry_run.ids if dry_run else count(_AFTER_EVERY_ID)

    def records_at(self, emails: Iterable[str]) -> dict[int, str]:
        """The address of each record that has one of these."""
        wanted = set(emails) - {""}
        fields = ("id", "external_id", "email")
        rows = find_rows(Customer, fields, "email", wanted, store_id=self.store_id)
        if self._dry_run:
            rows = self._dry_run.overlay(self.store_id, rows, "email", wanted, ())
        return {row[0]: row[2] for row in rows if row[2] in wanted}

    def read_opt_outs(self, emails: Iterable[str]) -> None:
        for event in self._read("email", set(emails) - {""}):
            self._note_opt_out(event)

    def read_events(self, customer_ids: Iterable[int]) -> None:
        for event in self._read("customer_id", set(customer_ids)):
            self._own[event.customer_id].append(event)
        self._decided.clear()

    def standing(self, customer_id: int, email: str) -> Statement:
        if email in self.opt_outs:
            return decide(self._history(customer_id, email))
        if customer_id not in self._decided:
            self._decided[customer_id] = decide(self._history(customer_id, email))
        return self._decided[customer_id]

    def is_from_this_import(self, customer_id: int, said: Statement) -> bool:
        return self.import_id is not None and any(
            (event.said, event.import_id) == (said, self.import_id)
            for event in self._own[customer_id]
        )

    def add(self, customer_id: int, said: Statement) -> None:
        """Only news is kept, so that importing a file again does not store its answers again."""
        own = self._own[customer_id]
        alike = [e for e in own if not e.is_carried and _are_alike(e.said, said)]
        if said.source == QUARANTINED_ROW and any(e.said.source == said.source for e in alike):
            is_known = self.standing(customer_id, said.email).is_no
        elif any(event.said.kind == ConsentKind.CORRECTION for event in own):
            # What the correction set aside must not hide what has been said since.
            is_known = any(event.said.rank == said.rank for event in alike)
        else:
            is_known = any(event.said.rank >= said.rank for event in alike)
        if is_known:
            return
        if said.kind == ConsentKind.ORDER:
            # Of a customer's many ticked orders in one batch, only the latest is stored.
            for event in alike:
                if event.said.rank < said.rank and event.id in self._new:
                    del self._new[event.id]
                    own.remove(event)
        self._append(customer_id, said, is_carried=False)

    def carry_opt_outs(self, customer_id: int, former_email: str, email: str) -> None:
        """A customer who has said no takes that to their new address."""
        if self.standing(customer_id, former_email).is_no:
            noes = [said for said in self._history(customer_id, former_email) if said.is_no]
            for said in {no.kind: no for no in sorted(noes, key=lambda no: no.rank)}.values():
                self._append(customer_id, said._replace(email=email), is_carried=True)

    def save(self) -> None:
        events = self._new.values()
        if self._dry_run:
            rows = [(e.customer_id, e.said.email, (*e[:-1], *e.said)) for e in events]
            self._dry_run.save_events(self.store_id, rows)
        else:
            fields = _FIELDS[1:]
            values = [(*event[1:-1], *event.said) for event in events]
            insert_rows(ConsentEvent, fields, values, store_id=self.store_id)

    def _history(self, customer_id: int, email: str) -> list[Statement]:
        events = self._own[customer_id]
        if email in self.opt_outs:
            events = sorted([*events, *self.opt_outs[email].values()], key=lambda event: event.id)
        return [event.said for event in events]

    def _append(self, customer_id: int, said: Statement, *, is_carried: bool) -> None:
        event = _Event(next(self._ids), customer_id, self.import_id, is_carried, said)
        self._new[event.id] = event
        self._decided.pop(customer_id, None)
        self._own[customer_id].append(event)
        if said.email:
            self._note_opt_out(event)

    def _note_opt_out(self, event: _Event) -> None:
        kept = self.opt_outs.setdefault(event.said.email, {})
        kept["last stored"] = event
        if event.said.rank >= kept.get(event.said.kind, event).said.rank:
            kept[event.said.kind] = event

    def _read(self, key: str, values: set[str] | set[int]) -> list[_Event]:
        rows = find_rows(ConsentEvent, _FIELDS, key, values, store_id=self.store_id)
        if self._dry_run:
            rows += self._dry_run.events(self.store_id, key, values)
        return [_Event._make((*row[:4], Statement(*row[4:]))) for row in sorted(rows)]


def _are_alike(one: Statement, other: Statement) -> bool:
    return (one.value, one.kind, one.email) == (other.value, other.kind, other.email)
