from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from orders.identity.models import Candidate
from orders.sales.models import Customer, LinkedRecord
from tenants.accounts.models import Store

SAME = ("email", "phone", "name", "address")


@dataclass(frozen=True)
class Selection:
    """Which pairs a reviewer means. Each part that is given must hold."""

    same: Sequence[str] = ()
    min_score: float | None = None
    store: Store | None = None
    household: bool | None = None
    source: str | None = None

    def of(self, candidates: QuerySet[Candidate]) -> QuerySet[Candidate]:
        given = {"score__gte": self.min_score, "household": self.household, "source": self.source}
        wanted = {name: value for name, value in given.items() if value is not None}
        candidates = candidates.filter(**wanted, **{f"same_{name}": True for name in self.same})
        return in_store(candidates, self.store.pk) if self.store else candidates


def in_store(candidates: QuerySet[Candidate], store_id: int) -> QuerySet[Candidate]:
    return candidates.filter(Q(store=store_id) | Q(right_store=store_id))


def about(customer: Customer) -> QuerySet[Candidate]:
    return Candidate.objects.filter(Q(left=customer) | Q(right=customer))


def with_records(candidates: QuerySet[Candidate]) -> QuerySet[Any]:
    """Each has `linked`: whether its records are one person now, by this pair or through others."""
    return candidates.select_related("left__store", "right__store").annotate(linked=_are_linked())


def to_review() -> QuerySet[Candidate]:
    """Best first. A pair that other links have already joined needs no decision."""
    waiting = Candidate.objects.filter(status=Candidate.Status.PENDING)
    return waiting.exclude(_are_linked()).order_by("rank")


def next_after(candidate: Candidate) -> Candidate | None:
    """Returns the next pair to review. After the last, it starts again with the skipped ones."""
    others = to_review().exclude(pk=candidate.pk)
    return others.filter(rank__gt=candidate.rank).first() or others.first()


def _are_linked() -> Exists:
    left = LinkedRecord.objects.filter(customer=OuterRef(OuterRef("left_id")))
    return Exists(
        LinkedRecord.objects.filter(customer=OuterRef("right_id"), person=left.values("person")[:1])
    )
