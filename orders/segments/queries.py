import sys
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, When

from orders.forecast.models import Forecast
from orders.sales.models import Customer, Retraction
from orders.sales.people import person_consents
from orders.sales.queries import customers_on
from orders.segments.compiler import Compiler
from orders.segments.forecasts import forecast_behind
from orders.segments.models import EXCLUSIONS, Segment, Snapshot, SnapshotMember
from orders.segments.rules import FIELDS, Rule, conditions, describe, parse_rules, requirements
from tenants.base.refusals import Conflict

_ELIGIBLE = -1


@dataclass(frozen=True)
class Step:
    """One exclusion, and how many were left out by it after passing those before."""

    reason: str  # a key of EXCLUSIONS
    text: str
    left_out: int
    remaining: int


@dataclass(frozen=True)
class Counts:
    customers: int
    eligible: int
    steps: list[Step]

    @property
    def excluded(self) -> dict[str, int]:
        return {r: sum(s.left_out for s in self.steps if s.reason == r) for r in EXCLUSIONS}


class Selection:
    """A segment, saved or not, applied to its store's customers on one day."""

    def __init__(
        self,
        segment: Segment,
        as_of: date,
        *,
        historical: bool = False,
        forecast: Forecast | None = None,
    ) -> None:
        """A caller that holds a lock passes the `forecast_behind` the rules, found beforehand."""
        forecast = forecast or forecast_behind(
            segment.store, segment.rules, as_of, historical=historical
        )
        customers = customers_on(segment.store, as_of)
        compiler = Compiler(segment.store, as_of, customers, forecast, historical=historical)
        self._exclusions, step = _exclusions(segment, compiler)
        self._customers: QuerySet[Any] = customers.annotate(step=step)

    def eligible(self) -> QuerySet[Any]:
        return self._customers.filter(step=_ELIGIBLE)

    def count(self) -> Counts:
        # The limit has each customer's step worked out once. GROUP BY would sort them all.
        everyone = self._customers.values("step")[: sys.maxsize]
        places = range(_ELIGIBLE, len(self._exclusions))
        tallies = {f"at{at - _ELIGIBLE}": Count("step", filter=Q(step=at)) for at in places}
        eligible, *left_out = everyone.aggregate(**tallies).values()
        steps: list[Step] = []
        remaining = customers = eligible + sum(left_out)
        for (reason, text), people in zip(self._exclusions, left_out, strict=True):
            remaining -= people
            steps.append(Step(reason, text, people, remaining))
        return Counts(customers, eligible, steps)


def members_of(snapshot: Snapshot) -> QuerySet[Customer]:
    members = SnapshotMember.objects.filter(snapshot=snapshot)
    return Customer.objects.filter(pk__in=members.values("customer_id"))


def rests_on_reverted_import(snapshot_path: str = "") -> Exists:
    """An expression for rows that are a snapshot, or reach one by `snapshot_path`."""
    made_at = OuterRef(f"{snapshot_path}created_at")
    return Exists(
        Retraction.objects.filter(
            Q(until=None) | Q(until__gte=made_at), store=OuterRef("store"), since__lte=made_at
        )
    )


def is_retracted(snapshot: Snapshot) -> bool:
    return Snapshot.objects.filter(rests_on_reverted_import(), pk=snapshot.pk).exists()


def require_unretracted(snapshot: Snapshot) -> None:
    if is_retracted(snapshot):
        raise Conflict(
            "stale_snapshot", "An import under this list has been reverted. Save a new one."
        )


def require_unarchived(segment: Segment) -> None:
    """Reads the segment afresh."""
    if Segment.objects.filter(pk=segment.pk, archived_at__isnull=False).exists():
        raise Conflict(
            "segment_archived", f"The segment “{segment}” is archived. Bring it back first."
        )


def _exclusions(segment: Segment, compiler: Compiler) -> tuple[list[tuple[str, str]], Case]:
    """Each reason with its words, and the place of the first that holds for a customer."""

    def fails(rule: Rule) -> Q:
        """Unlike negation, this also holds when the answer is unknown."""
        return Q(Case(When(compiler.test(rule), then=False), default=True))

    def is_window(rule: Rule) -> bool:
        return {condition.field for condition in conditions(rule)} == {"days_since_last_order"}

    rule = parse_rules(segment.rules)
    reasons: list[tuple[str, str]] = []
    tests, never_purchased = [], []
    if segment.require_consent:
        tests.append(When(~person_consents(), then=len(reasons)))
        reasons.append(("no_consent", "They have agreed to marketing"))
    if any(FIELDS[condition.field].about_purchases for condition in conditions(rule)):
        # Whichever rule someone with no purchase fails, they are counted here.
        never_purchased.append(When(first_on__isnull=True, then=len(reasons)))
        reasons.append(("unknown_purchase", "They have a purchase on record"))
    for part in sorted(requirements(rule), key=is_window, reverse=True):
        tests.append(When(fails(part), then=Case(*never_purchased, default=len(reasons))))
        text = describe(part, segment.store.currency)
        reason = "outside_window" if is_window(part) else "other_rules"
        reasons.append((reason, text[0].upper() + text[1:]))
    return reasons, Case(*tests, default=_ELIGIBLE)
