from collections import Counter
from datetime import date
from random import Random

import pytest

from orders.segments import rules as language
from orders.segments.models import Segment
from orders.segments.queries import Selection, members_of
from orders.segments.ready_made import ready_made
from orders.segments.worth import count_customers
from tests.support.plain_shop import PlainShop, day, holds

pytestmark = [pytest.mark.slow, pytest.mark.servers]

# These shops are too small for a forecast, whose rules are tested in tests/orders/forecast.
FORECAST = ("days_overdue", "chance_to_buy_percent", "expected_spend_minor")
FIELDS = {name: field for name, field in language.FIELDS.items() if name not in FORECAST}
VALUES = {
    "days": range(0, 65, 5),
    "count": range(4),
    "money": range(0, 700, 50),
    "score": range(1, 6),
    "percent": (0, 25, 50, 100),
    "product": ("tee", "CAP", "Blue Mug", "blue"),
    "first_product": ("tee", "CAP", "Blue Mug", "blue"),
    "category": ("CLOTHING", "tops", "cloth"),
    "tag": ("vip", "NEW", "other"),
    "shop_tag": ("staff", "b2b", "room"),
    "country": ("pt", "NG", "DE"),
}
NOT_ABOUT_PURCHASES = {"tag", "shop_tag", "country", "days_since_last_offer"}
SEEDS = range(6)


def condition(chance, name, op=None):
    field = FIELDS[name]
    op = op or chance.choice(list(field.operators))
    values = VALUES[name if field.kind == "text" else field.kind]
    value = sorted(chance.sample(values, 2)) if op in ("between", "in") else chance.choice(values)
    return {"field": name, "op": op, "value": value}


def nested(chance, depth=3):
    kind = chance.choice(["all", "any", "not", "leaf"]) if depth else "leaf"
    if kind == "leaf":
        return condition(chance, chance.choice(list(FIELDS)))
    if kind == "not":
        return {"not": nested(chance, depth - 1)}
    return {kind: [nested(chance, depth - 1) for _ in range(chance.randint(1, 3))]}


def fields_in(rules):
    return {name for name in FIELDS if f"'field': '{name}'" in str(rules)}


def required(rules):
    return [r for part in rules["all"] for r in required(part)] if "all" in rules else [rules]


def verdict(rules, facts, consents):
    if not consents:
        return "no_consent"
    if holds(rules, facts):
        return "eligible"
    if not facts["order_count"] and fields_in(rules) - NOT_ABOUT_PURCHASES:
        return "unknown_purchase"
    windows = [part for part in required(rules) if fields_in(part) == {"days_since_last_order"}]
    return "other_rules" if all(holds(part, facts) for part in windows) else "outside_window"


def assert_worth(plain, rules, as_of):
    facts = plain.facts(as_of)
    matching = [person for person in facts if holds(rules, facts[person])]
    whole = sum(each["total_spent_minor"] for each in facts.values())
    with plain.shop.scope():
        found = count_customers(plain.store, rules, as_of)
    for worth, people in (
        (found.matching, matching),
        (found.consenting, list(filter(plain.consents, matching))),
    ):
        spent = sum(facts[person]["total_spent_minor"] for person in people)
        assert (worth.customers, worth.spent_minor) == (len(people), spent), (rules, as_of)
        assert worth.share_of_spend == (spent / whole if whole else None)


def some_day(chance):
    return chance.choice([day(chance), day(chance), date(2026, 5, 31)])


@pytest.mark.parametrize("seed", SEEDS)
def test_every_field_and_operator_picks_the_same_people_as_plain_python(db, seed):
    plain, chance = PlainShop(seed), Random(seed)
    with plain.shop.scope():
        for name, field in FIELDS.items():
            for op in field.operators:
                rules, as_of = condition(chance, name, op), some_day(chance)
                rules = chance.choice([rules, {"not": rules}])
                segment = Segment(store=plain.store, rules=rules, require_consent=False)
                found = Selection(segment, as_of).eligible().values_list("external_id", flat=True)
                expected = [p[0] for p, facts in plain.facts(as_of).items() if holds(rules, facts)]
                assert sorted(found) == expected, (rules, as_of)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_snapshot_of_nested_rules_accounts_for_everyone_as_plain_python_does(db, seed):
    plain, chance = PlainShop(seed), Random(seed)
    window = condition(chance, "days_since_last_order")
    cases = [ready_made()[key].rules for key in ("lapsed", "one-time", "best")]
    cases += [nested(chance) for _ in range(4)]
    for rules in [*cases, {"all": [nested(chance, 1), window]}, {"all": []}]:
        as_of = date(2025, 1, 1) if chance.random() < 0.1 else some_day(chance)
        verdicts = {
            person: verdict(rules, facts, plain.consents(person))
            for person, facts in plain.facts(as_of).items()
        }
        assert_worth(plain, rules, as_of)
        snapshot = plain.shop.snapshot(rules, as_of)
        assert Counter(snapshot.excluded, eligible=snapshot.count) == Counter(verdicts.values())
        with plain.shop.scope():
            assert {customer.ref for customer in members_of(snapshot)} == {
                next(ref for ref in person if plain.consent[ref] == "yes")
                for person, found in verdicts.items()
                if found == "eligible"
            }
