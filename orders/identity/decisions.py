"""A person confirms, rejects or undoes a pair. Nothing else links records, whatever the score."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone

from orders.identity.models import Candidate
from orders.sales import links
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, NotFound
from tenants.database.bulk import any_of, batches
from tenants.database.locks import Lock

Status = Candidate.Status

# Each decision has its own audit entry, so one request makes only so many.
MOST_AT_ONCE = 2000
_IN_ONE_TRANSACTION = 100


@dataclass(frozen=True)
class Confirmed:
    confirmed: int
    blocked: int  # These still wait, since they would join a rejected pair.
    remaining: int  # beyond MOST_AT_ONCE


def confirm(*, actor: Actor, candidate: Candidate) -> None:
    actor.require(Role.OPERATOR)
    with audited(Lock.SALES):
        _require_pending(candidate)
        if not _confirm(actor, [candidate]):
            raise Conflict(
                "contradicts_rejection",
                "Through other links, this would join two records that were rejected as a pair. "
                "Undo that rejection or one of those links first, or reject this pair.",
            )


def confirm_all(*, actor: Actor, candidates: QuerySet[Candidate]) -> Confirmed:
    """Confirms those that are waiting, best first."""
    actor.require(Role.OPERATOR)
    waiting = candidates.filter(status=Status.PENDING).order_by("rank")
    ids = list(waiting.values_list("pk", flat=True))
    confirmed = blocked = seen = 0
    for some in batches(ids, _IN_ONE_TRANSACTION):
        if confirmed >= MOST_AT_ONCE:
            break
        with audited(Lock.SALES):
            still_waiting = list(waiting.filter(any_of("id", some)))
            count = _confirm(actor, still_waiting, in_bulk=True)
        confirmed += count
        blocked += len(still_waiting) - count
        seen += len(some)
    return Confirmed(confirmed, blocked, len(ids) - seen)


def reject(*, actor: Actor, candidate: Candidate) -> None:
    actor.require(Role.OPERATOR)
    with audited(Lock.SALES):
        _require_pending(candidate)
        left, right = candidate.pair
        if right in links.people_around([left]).records_of(left):
            raise Conflict(
                "already_linked",
                "Other links already make these records one person. Undo one of them first.",
            )
        _decide(actor, [candidate], Status.REJECTED)


def undo(*, actor: Actor, candidate: Candidate) -> None:
    """The pair waits again, and every figure is as if it had never been decided."""
    actor.require(Role.OPERATOR)
    with audited(Lock.SALES):
        _reload(candidate)
        if candidate.status == Status.PENDING:
            raise Conflict("not_decided", "This pair is still waiting. Confirm or reject it.")
        if candidate.status == Status.CONFIRMED:
            links.remove_link(candidate.pair)
        _decide(actor, [candidate], Status.PENDING, was=candidate.status)


def _confirm(actor: Actor, candidates: Sequence[Candidate], **noted: bool) -> int:
    """Confirms the pairs, except those that would join two records that were rejected as a pair."""
    ids = {pk for candidate in candidates for pk in candidate.pair}
    people = links.people_around(ids)
    apart = defaultdict(set)
    with links.every_store():
        rejected = Candidate.objects.filter(any_of("left_id", ids | people.linked_ids))
        for left, right, status in rejected.values_list("left_id", "right_id", "status"):
            if status == Status.REJECTED:
                apart[left].add(right)
    allowed = []
    for candidate in candidates:
        together = people.records_of(candidate.left_id) | people.records_of(candidate.right_id)
        if all(together.isdisjoint(apart.get(pk, ())) for pk in together):
            people.join(*candidate.pair)
            allowed.append(candidate)
    links.add_links([candidate.pair for candidate in allowed])
    _decide(actor, allowed, Status.CONFIRMED, **noted)
    return len(allowed)


def _decide(actor: Actor, candidates: Sequence[Candidate], status: str, **noted: object) -> None:
    is_undone = status == Status.PENDING
    Candidate.objects.filter(any_of("id", [candidate.pk for candidate in candidates])).update(
        status=status,
        decided_at=None if is_undone else timezone.now(),
        decided_by=None if is_undone else actor.user_id,
    )
    action = "candidate.undone" if is_undone else f"candidate.{status}"
    for candidate in candidates:
        left, right = candidate.pair
        record(actor, action, candidate, left=left, right=right, **noted)


def _require_pending(candidate: Candidate) -> None:
    _reload(candidate)
    if candidate.status != Status.PENDING:
        raise Conflict(
            "already_decided", f"This pair has been {candidate.status}. Undo that to decide again."
        )


def _reload(candidate: Candidate) -> None:
    try:
        candidate.refresh_from_db(fields=["status"])
    except Candidate.DoesNotExist:
        raise NotFound("not_found", "This pair has been withdrawn. Go on to the next.") from None
