import operator
from datetime import date, timedelta
from functools import reduce
from typing import Any

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Value, When

from orders.sales.models import Customer, CustomerTag, Retraction
from orders.sales.people import IS_LINKED, any_record, person_consents
from orders.sales.queries import customers_on
from orders.segments.models import EXCLUSIONS, Segment, Snapshot, SnapshotMember
from orders.segments.rules import Condition, Group, Rule, conditions, parse_rules, requirements

ELIGIBLE = "eligible"

_DAY_COLUMNS = {"days_since_last_order": "last_on", "days_since_first_order": "first_on"}
_NUMBER_COLUMNS = {"order_count": "purchases", "total_spent_minor": "spent_minor"}


def classify(segment: Segment, as_of: date) -> QuerySet[Any]:
    """The store's customers, each with a `verdict`: eligible, or why not."""
    rule = parse_rules(segment.rules)
    verdicts = []
    if segment.require_consent:
        verdicts.append(When(~person_consents(), then=Value("no_consent")))
    verdicts.append(When(_compile(rule, as_of), then=Value(ELIGIBLE)))
    if _fields(rule) & {*_DAY_COLUMNS, *_NUMBER_COLUMNS}:
        verdicts.append(When(first_on__isnull=True, then=Value("unknown_purchase")))
    if window := [r for r in requirements(rule) if _fields(r) == {"days_since_last_order"}]:
        outside = _compile(Group("all", tuple(window)), as_of, negated=True)
        verdicts.append(When(outside, then=Value("outside_window")))
    return customers_on(segment.store, as_of).annotate(
        verdict=Case(*verdicts, default=Value("other_rules"))
    )


def count_verdicts(customers: QuerySet[Any]) -> dict[str, int]:
    counts = customers.values_list("verdict").annotate(customers=Count("pk"))
    return {**dict.fromkeys([ELIGIBLE, *EXCLUSIONS], 0), **dict(counts)}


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


def _fields(rule: Rule) -> set[str]:
    return {condition.field for condition in conditions(rule)}


def _compile(rule: Rule, as_of: date, *, negated: bool = False) -> Q:
    """Negation is pushed down, so that a customer with no purchase meets no rule about its date."""
    if isinstance(rule, Condition):
        return _compare(rule, as_of, negated)
    if rule.kind == "not":
        return _compile(rule.rules[0], as_of, negated=not negated)
    join = operator.and_ if (rule.kind == "all") != negated else operator.or_
    parts = [_compile(part, as_of, negated=negated) for part in rule.rules]
    return reduce(join, parts) if parts else Q(pk__isnull=False)


def _compare(rule: Condition, as_of: date, negated: bool) -> Q:
    if rule.field in _DAY_COLUMNS:
        column = _DAY_COLUMNS[rule.field]
        bounds = [
            ({"gte": "lte", "lte": "gte"}[lookup], as_of - timedelta(days=days))
            for lookup, days in _bounds(rule)
        ]
        test = Q(*((f"{column}__{lookup}", day) for lookup, day in bounds))
        return Q(first_on__isnull=False) & ~test if negated else test
    if rule.field in _NUMBER_COLUMNS:
        column = _NUMBER_COLUMNS[rule.field]
        test = Q(*((f"{column}__{lookup}", number) for lookup, number in _bounds(rule)))
    else:
        values = rule.value if rule.op == "in" else [rule.value]
        if rule.field == "tag":
            tags = CustomerTag.objects.filter(tag__in=values)
            test = Q(Exists(tags.filter(customer=OuterRef("pk")))) | (
                IS_LINKED & Q(Exists(tags.filter(customer__linked__lead=OuterRef("pk"))))
            )
        else:
            test = reduce(operator.or_, (any_record(country__iexact=value) for value in values))
    return ~test if negated else test


def _bounds(rule: Condition) -> list[tuple[str, int]]:
    low, high = rule.value if rule.op == "between" else (rule.value, rule.value)
    return {
        "gte": [("gte", low)],
        "gt": [("gte", low + 1)],
        "lte": [("lte", high)],
        "lt": [("lte", high - 1)],
    }.get(rule.op, [("gte", low), ("lte", high)])
