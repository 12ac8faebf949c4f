from datetime import date

import pytest

from orders.metrics.queries import repeat_rate
from orders.segments.queries import members_of
from tests.support.shop import TAG, Shop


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
        rule("recency_score", "gte", 0),
        rule("refund_percent", "lte", 101),
        rule("product", "gt", "x"),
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
