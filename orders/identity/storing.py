"""Writes the matcher's suggestions as candidates. Use it under the sales lock."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone

from orders.identity.models import Candidate
from orders.identity.rules import Level, Suggestion, rank
from orders.sales.links import Pair
from orders.sales.models import Customer
from tenants.database.bulk import any_of, insert_rows, reserve_ids, update_rows

_JUDGEMENT = (
    *("score", "rank", "findings", "household", "bridged"),
    *("same_email", "same_phone", "same_name", "same_address"),
)
# Every new customer shifts every weight a little, which is not worth a write.
_NOTICEABLE = 0.01


def store_suggestions(
    suggestions: Sequence[Suggestion],
    *,
    source: str = Candidate.Source.MATCHER,
    imported_scores: Mapping[Pair, float | None] | None = None,
) -> int:
    """Adds new pairs and brings waiting ones up to date. Returns how many were new."""
    rows = Candidate.objects.filter(any_of("left_id", {s.left_id for s in suggestions}))
    fields = ("left_id", "right_id", "pk", "status", "score", "findings", "household")
    stored = {row[:2]: row[2:] for row in rows.values_list(*fields)}
    update_rows(
        Candidate,
        _JUDGEMENT,
        [
            (known[0], *_judgement(suggestion, known[0]))
            for suggestion in suggestions
            if (known := stored.get(suggestion[:2])) and _has_changed(suggestion, *known[1:])
        ],
    )

    new = [s for s in suggestions if s[:2] not in stored]
    # A record may have been deleted since it was read.
    customers = Customer.objects.filter(any_of("id", {pk for s in new for pk in s[:2]}))
    stores = dict(customers.values_list("pk", "store_id"))
    new = [s for s in new if s.left_id in stores and s.right_id in stores]
    given = imported_scores or {}
    insert_rows(
        Candidate,
        ("id", "left_id", "right_id", "store_id", "right_store_id", "imported_score", *_JUDGEMENT),
        [
            (pk, *s[:2], stores[s[0]], stores[s[1]], given.get(s[:2]), *_judgement(s, pk))
            for pk, s in zip(reserve_ids(Candidate, len(new)), new, strict=True)
        ],
        source=source,
        status=Candidate.Status.PENDING,
        created_at=timezone.now(),
    )
    return len(new)


def _has_changed(
    now: Suggestion, status: str, score: float, findings: Any, household: bool
) -> bool:
    """A decided pair keeps the evidence that it was decided on."""
    return status == Candidate.Status.PENDING and (
        abs(now.score - score) >= _NOTICEABLE
        or now.household != household
        or [level for level, _ in now.findings] != [level for level, _ in findings]
    )


def _judgement(suggestion: Suggestion, pk: int) -> tuple[Any, ...]:
    _, _, score, findings, household, bridged, _ = suggestion
    email, phone, given, family, address = (level == Level.SAME for level, _ in findings)
    same = (email, phone, given and family, address)
    return (score, rank(score, pk), findings, household, bridged, *same)
