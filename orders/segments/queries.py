from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, When

from orders.sales.models import Customer, Retraction
from orders.sales.people import person_consents
from orders.sales.queries import customers_on
from orders.segments.compiler import Compiler
from orders.segments.models import EXCLUSIONS, Segment, Snapshot, SnapshotMember
from orders.segments.rules import FIELDS, Rule, conditions, describe, parse_rules, requirements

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

    def __init__(self, segment: Segment, as_of: date, *, historical: bool = False) -> None:
        customers = customers_on(segment.store, as_of)
        compiler = Compiler(segment.store, as_of, customers, historical=historical)
        self._exclusions = _exclusions(segment, compiler)
        tests = (When(test, then=at) for at, (*_, test) in enumerate(self._exclusions))
        self._customers: QuerySet[Any] = customers.annotate(step=Case(*tests, default=_ELIGIBLE))

    def eligible(self) -> QuerySet[Any]:
        return self._customers.filter(step=_ELIGIBLE)

    def count(self) -> Counts:
        found = Counter(dict(self._customers.values_list("step").annotate(people=Count("*"))))
        steps, remaining = [], found.total()
        for at, (reason, text, _) in enumerate(self._exclusions):
            remaining -= found[at]
            steps.append(Step(reason, text, found[at], remaining))
        return Counts(found.total(), found[_ELIGIBLE], steps)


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


def _exclusions(segment: Segment, compiler: Compiler) -> list[tuple[str, str, Q]]:
    """Each reason, in words, and its test. A customer is left out by the first that holds."""

    def fails(rule: Rule) -> Q:
        """Unlike negation, this also holds when the answer is unknown."""
        return Q(Case(When(compiler.test(rule), then=False), default=True))

    def is_window(rule: Rule) -> bool:
        return {condition.field for condition in conditions(rule)} == {"days_since_last_order"}

    rule, exclusions = parse_rules(segment.rules), []
    if segment.require_consent:
        exclusions.append(("no_consent", "They have agreed to marketing", ~person_consents()))
    if any(FIELDS[condition.field].about_purchases for condition in conditions(rule)):
        test = Q(first_on__isnull=True) & fails(rule)
        exclusions.append(("unknown_purchase", "They have a purchase on record", test))
    for part in sorted(requirements(rule), key=is_window, reverse=True):
        text = describe(part, segment.store.currency)
        reason = "outside_window" if is_window(part) else "other_rules"
        exclusions.append((reason, text[0].upper() + text[1:], fails(part)))
    return exclusions
