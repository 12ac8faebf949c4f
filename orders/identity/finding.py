"""Matches all of a tenant's customers, when asked to and after each import."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from django.db.models import Count, Max
from django.utils import timezone

from orders.identity.models import Candidate, LastMatching
from orders.identity.rules import Record
from orders.identity.storing import store_suggestions
from orders.sales.links import every_store
from orders.sales.models import Customer, CustomerChange
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.audit.services import audited, record
from tenants.database.bulk import any_of, batches, delete_rows
from tenants.database.locks import Lock, locked
from tenants.database.statistics import refresh_statistics
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, enqueue

_READ_AT_ONCE = 20_000
_WRITTEN_AT_ONCE = 4000


@dataclass(frozen=True)
class Matching:
    customers: int
    candidates: int  # waiting for a decision, new or not
    households: int  # of those
    new: int
    withdrawn: int


def find_matches(*, actor: Actor, keep_alive: Callable[[], None] = lambda: None) -> Matching:
    """Suggests pairs, and withdraws waiting ones that no longer hold. It never links any."""
    # NumPy takes a tenth of a second to load, which no other command should pay.
    from orders.identity.matching.matcher import suggest

    actor.require(Role.OPERATOR)
    with every_store():
        fingerprint = _fingerprint()
        waiting = Candidate.objects.filter(status=Candidate.Status.PENDING)
        own = waiting.filter(source=Candidate.Source.MATCHER)
        unseen = {(a, b): pk for a, b, pk in own.values_list("left_id", "right_id", "pk")}
        imported = waiting.filter(source=Candidate.Source.FILE).values_list("left_id", "right_id")
        new = withdrawn = 0
        found = suggest(_records(keep_alive), list(imported), keep_alive)
        for suggestions in batches(found, _WRITTEN_AT_ONCE):
            with locked(Lock.SALES):
                new += store_suggestions(suggestions)
            for suggestion in suggestions:
                unseen.pop(suggestion[:2], None)
            keep_alive()
        for ids in batches(array("q", unseen.values()), _WRITTEN_AT_ONCE):
            with locked(Lock.SALES):
                withdrawn += delete_rows(own.filter(any_of("id", ids)))
        if new > _WRITTEN_AT_ONCE:
            refresh_statistics(Candidate)
        counts = (waiting.count(), waiting.filter(household=True).count(), new, withdrawn)
        with audited():
            LastMatching.objects.update_or_create(
                defaults={"fingerprint": fingerprint, "finished_at": timezone.now()}
            )
            if new or withdrawn:
                record(actor, "candidates.found", None, new=new, withdrawn=withdrawn)
    return Matching(fingerprint["customers"], *counts)


def queue_matching(cause: UUID | None = None) -> None:
    """Call in the transaction that ends an import, or anything else that changed customers."""
    enqueue(MATCHING_JOB, cause or uuid4())


def request_matching(*, actor: Actor) -> None:
    actor.require(Role.OPERATOR)
    with audited():
        LastMatching.objects.all().delete()
        queue_matching()
        record(actor, "matching.requested")


def _records(keep_alive: Callable[[], None]) -> Iterator[tuple[Any, ...]]:
    """Reads a page at a time, so that no read is open while the lease is renewed."""
    customers = Customer.objects.order_by("pk").values_list(*Record._fields)
    last = 0
    while page := list(customers.filter(pk__gt=last)[:_READ_AT_ONCE]):
        yield from page
        last = page[-1][0]
        keep_alive()


def _fingerprint() -> dict[str, Any]:
    """Ids are never used twice, so any record or detail that comes or goes changes this."""
    return {
        **Customer.objects.aggregate(customers=Count("pk"), last_customer=Max("pk")),
        **CustomerChange.objects.aggregate(changes=Count("pk"), last_change=Max("pk")),
    }


def _match_if_needed(lease: Lease) -> None:
    last = LastMatching.objects.first()
    if last is None or last.fingerprint != _fingerprint():
        find_matches(actor=WORKER, keep_alive=lease.keep_alive)


# If it keeps failing, the next import tries again.
MATCHING_JOB = JobKind("orders.find_matches", "imports", _match_if_needed, give_up=lambda _: None)
