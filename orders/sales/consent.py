"""Stores what customers have said about marketing, and keeps their records' consent in step.

Every yes and no is a `ConsentEvent`. A record's consent is derived from its own events, and from
every no that was given for its e-mail address. Each function takes a batch of one store's records,
makes a fixed number of queries, and must be called under the sales lock.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from orders.sales.consent_ledger import ConsentLedger
from orders.sales.consent_rules import NotApplied, Statement, why_not_applied
from orders.sales.dry_run_store import DryRunStore
from orders.sales.models import Customer
from orders.sales.rules import Consent
from tenants.database.bulk import find_rows, update_rows

CONSENT_FIELDS = ("consent", "consent_at", "consent_source")
NO_CONSENT: dict[str, Any] = dict(zip(CONSENT_FIELDS, ("unknown", None, ""), strict=True))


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
    dry_run: DryRunStore | None = None,
) -> ConsentOutcome:
    """Call it once the batch's records are saved. Each statement comes with its record's id.

    `records` are those that the statements name, and those that the batch has created or given
    another address.
    """
    ledger, records = ConsentLedger(store_id, import_id, dry_run), list(records)
    addresses = _read_history(ledger, records, statements)
    for pk, email, former_email in records:
        if former_email is not None:
            ledger.carry_opt_outs(pk, former_email, email)
    outcome = _take_in_turn(ledger, addresses, statements, now)
    ledger.save()
    if not dry_run:
        _update_records(ledger, addresses)
    return outcome


def refresh_consent(
    store_id: int, customer_ids: Collection[int], emails: Collection[str] = ()
) -> None:
    """Derives consent again for these records and addresses, after their events have changed."""
    ledger = ConsentLedger(store_id)
    named = find_rows(Customer, ("id", "email"), "id", customer_ids, store_id=store_id)
    addresses = dict(named) | ledger.records_at(emails)
    ledger.read_opt_outs(addresses.values())
    ledger.read_events(addresses)
    _update_records(ledger, addresses)


def _read_history(
    ledger: ConsentLedger, records: Sequence[Record], statements: Sequence[tuple[int, Statement]]
) -> dict[int, str]:
    """Returns the address of every record whose consent the batch could change."""
    given = {record.id: record.email for record in records}
    moved = {r.id: r.former_email for r in records if r.former_email is not None}
    opting_out = {said.email or given[pk] for pk, said in statements if said.is_no}
    opting_out.update(given[pk] for pk in moved)
    ledger.read_opt_outs([*given.values(), *moved.values(), *opting_out])
    named = {pk for pk, _ in statements}.union(moved)
    addresses = ledger.records_at(opting_out) | {
        pk: email for pk, email in given.items() if pk in named or email in ledger.opt_outs
    }
    ledger.read_events(addresses)
    return addresses


def _take_in_turn(
    ledger: ConsentLedger,
    addresses: Mapping[int, str],
    statements: Sequence[tuple[int, Statement]],
    now: datetime,
) -> ConsentOutcome:
    """One at a time, so that the counts do not depend on where a batch ends."""
    outcome = ConsentOutcome()
    willing: defaultdict[str, set[int]] = defaultdict(set)
    for pk, email in addresses.items():
        if ledger.standing(pk, email).value == Consent.YES:
            willing[email].add(pk)

    for position, (pk, said) in enumerate(statements):
        email = said.email or addresses[pk]
        if not said.is_no and email != addresses[pk]:
            outcome.not_applied[NotApplied.OTHER_ADDRESS.value] += 1
            continue
        affected = {pk, *willing[email]} if said.is_no and email else {pk}
        before = {record: ledger.standing(record, addresses[record]) for record in affected}
        if said.is_no:
            ledger.add(pk, said._replace(email=email))
        else:
            # A date in the future would outrank every no until then, so it counts as none.
            at = said.at if said.at and said.at <= now else None
            ledger.add(pk, said._replace(email="", at=at))
        for record, was in before.items():
            stands = ledger.standing(record, addresses[record])
            if stands.value != was.value:
                outcome.effective.add(position)
            if not stands.is_no:
                willing[addresses[record]].add(record)
                continue
            willing[addresses[record]].discard(record)
            if not said.is_no:
                outcome.not_applied[why_not_applied(said, stands, now).value] += 1
            elif was.value == Consent.YES and ledger.is_from_this_import(record, was):
                outcome.not_applied[why_not_applied(was, stands, now).value] += 1
    return outcome


def _update_records(ledger: ConsentLedger, addresses: Mapping[int, str]) -> None:
    standing = {pk: ledger.standing(pk, email) for pk, email in addresses.items()}
    rows = [(pk, said.value, said.at, said.source) for pk, said in standing.items()]
    update_rows(Customer, CONSENT_FIELDS, rows)
