from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orders.metrics.queries import repeat_rate
from orders.segments.queries import members_of
from tests.support.shop import TAG, Shop

START = date(2026, 1, 1)


def rule(field, op, value):
    return {"field": field, "op": op, "value": value}


def refs(snapshot):
    return sorted(customer.ref for customer in members_of(snapshot))


def test_both_ends_of_a_range_are_included(shop, lapsed):
    assert refs(shop.snapshot(rule("days_since_last_order", "between", [30, 90]))) == ["p01", "p04"]
    assert refs(shop.snapshot(rule("days_since_last_order", "between", [31, 89]))) == []


def test_a_limit_keeps_those_who_spent_most_and_says_so(shop, lapsed):
    snapshot = shop.snapshot(limit=1)
    assert (refs(snapshot), snapshot.total_eligible, snapshot.truncated) == (["p04"], 2, True)
    assert not shop.snapshot(limit=2).truncated


def test_the_window_is_blamed_before_the_other_rules(shop, lapsed):
    rules = [rule("total_spent_minor", "gt", 4000), rule("days_since_last_order", "gte", 30)]
    snapshot = shop.snapshot({"all": rules})
    assert refs(snapshot) == ["p04"]
    assert (snapshot.excluded["outside_window"], snapshot.excluded["other_rules"]) == (1, 2)


def test_tags_and_countries_can_be_chosen_or_avoided(shop, lapsed):
    shop.execute(lapsed, TAG)
    shop.load("customer_id,country\np01,PT\np03,NG\n", "customers")
    assert refs(shop.snapshot({"not": rule("tag", "eq", TAG.tag)})) == ["p03", "p05", "p06"]
    assert refs(shop.snapshot(rule("country", "in", ["pt", "NG"]))) == ["p01", "p03"]


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"any": []},
        {"all": [], "any": []},
        {"not": {"all": []}},
        rule("email", "eq", "x"),
        rule("order_count", "like", 1),
        rule("order_count", "gte", True),
        rule("order_count", "gte", "1"),
        rule("order_count", "between", [2, 1]),
        rule("days_since_last_order", "gte", 10**9),
        rule(["tag"], "eq", "x"),
        rule("tag", "eq", "\0"),
        {"not": {"not": {"not": {"not": {"not": {"not": {"not": rule("tag", "eq", "x")}}}}}}},
        {"all": [{"any": [rule("tag", "eq", "x")] * 30}] * 2},
    ],
)
def test_a_bad_rule_is_refused_with_its_place(shop, rules):
    response = shop.api().post("segments/", {"name": "x", "store": "A", "rules": rules})
    assert (response.status_code, response.json()["code"]) == (400, "invalid_rules")
    assert response.json()["detail"].startswith("At rules")


def test_a_day_is_a_day_in_the_stores_time_zone(db):
    text = (
        "order_id,customer_id,placed_at,total\n1,a,2026-01-01T20:00Z,5\n2,a,2026-01-02T03:00Z,5\n"
    )
    for zone, repeated in (("UTC", 1), ("America/New_York", 0)):
        shop = Shop.create(timezone=zone)
        shop.load(text)
        with shop.scope():
            assert repeat_rate(shop.store(), date(2026, 3, 1)).numerator == repeated


ORDERS = st.lists(
    st.tuples(
        st.sampled_from("abcdef"),
        st.integers(0, 12),
        st.integers(0, 9),
        st.sampled_from(["paid", "paid", "paid", "refunded", "pending"]),
    ),
    min_size=4,
    max_size=20,
)
FIELDS = ["days_since_last_order", "days_since_first_order", "order_count", "total_spent_minor"]
OPERATORS = {
    "eq": int.__eq__,
    "gt": int.__gt__,
    "gte": int.__ge__,
    "lt": int.__lt__,
    "lte": int.__le__,
}
RULES = st.recursive(
    st.builds(rule, st.sampled_from(FIELDS), st.sampled_from(list(OPERATORS)), st.integers(0, 8)),
    lambda inner: st.one_of(
        st.fixed_dictionaries({"not": inner}),
        st.fixed_dictionaries({"all": st.lists(inner, min_size=1, max_size=3)}),
        st.fixed_dictionaries({"any": st.lists(inner, min_size=1, max_size=3)}),
    ),
    max_leaves=4,
)


def holds(rules, facts):
    """True, False, or None when it rests on the date of a purchase that was never made."""
    if "field" in rules:
        value = facts[rules["field"]]
        return None if value is None else OPERATORS[rules["op"]](value, rules["value"])
    if "not" in rules:
        inner = holds(rules["not"], facts)
        return None if inner is None else not inner
    ((kind, parts),) = rules.items()
    results, decisive = [holds(part, facts) for part in parts], kind == "any"
    return decisive if decisive in results else None if None in results else not decisive


@given(orders=ORDERS, cases=st.lists(st.tuples(RULES, st.integers(0, 14)), min_size=3, max_size=3))
def test_segments_and_the_repeat_rate_agree_with_plain_python_on_any_day(db, orders, cases):
    shop = Shop.create(stores=["A"])
    lines = [
        f"{n},{who},{START + timedelta(day)},0.0{cents},{status}"
        for n, (who, day, cents, status) in enumerate(orders)
    ]
    shop.load("\n".join(["order_id,customer_id,placed_at,total,status", *lines]))
    for rules, today in cases:
        expected, first_gaps = [], []
        for who in sorted({order[0] for order in orders}):
            own = sorted((d, c) for w, d, c, s in orders if (w, s) == (who, "paid") and d <= today)
            days = [day for day, _ in own]
            since = [today - days[-1], today - days[0]] if own else [None, None]
            facts = dict(zip(FIELDS, [*since, len(own), sum(c for _, c in own)], strict=True))
            expected += [who] * (holds(rules, facts) is True)
            if own and today - days[0] >= 4:
                first_gaps.append(any(0 < day - days[0] <= 4 for day in days))
        as_of = START + timedelta(today)
        snapshot = shop.snapshot(rules, as_of, require_consent=False)
        with shop.scope():
            assert refs(snapshot) == expected
            assert snapshot.count + sum(snapshot.excluded.values()) == len({o[0] for o in orders})
            rate = repeat_rate(shop.store(), as_of, 4)
            assert (rate.numerator, rate.denominator) == (sum(first_gaps), len(first_gaps))
