import pytest

from agents.tools.offer_text import offer_from_text
from agents.tools.rule_text import rules_from_text
from orders.segments.rules import parse_rules
from tenants.base.refusals import Refusal


def rule(field, op, value):
    return {"field": field, "op": op, "value": value}


ONCE, FRENCH = rule("order_count", "eq", 1), rule("country", "eq", "FR")


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("everyone", []),
        ("ORDER_COUNT==1", [ONCE]),
        ("total_spent > 1,200.50 EUR", [rule("total_spent_minor", "gt", 120050)]),
        (
            "days_since_last_order between 30 and 90 and order_count = 1",
            [rule("days_since_last_order", "between", [30, 90]), ONCE],
        ),
        (
            "country = FR or order_count = 1 and country != 'FR'",
            [{"any": [FRENCH, {"all": [ONCE, {"not": FRENCH}]}]}],
        ),
        ("not (country is FR or order_count = 1)", [{"not": {"any": [FRENCH, ONCE]}}]),
        ("product in ('Tom''s hat', \"or\")", [rule("product", "in", ["Tom's hat", "or"])]),
    ],
)
def test_a_filter_becomes_rules(text, rules):
    assert rules_from_text(text, "EUR") == {"all": rules}


@pytest.mark.parametrize(
    "text",
    [
        *("", "order_count", "order_count = 1.5", "order_count = 1 consent = yes", "email = a"),
        *("product = Blue Hat", "product = 'hat", "(order_count = 1", "total_spent > 5 USD"),
        *("total_spent > 5.001", "order_count = -1", "order_count = ²", "country > 3"),
        *("(" * 500 + "order_count = 1", "order_count = (1, 2)", "order_count = " + "9" * 900),
        *("tag is not null", "product = ‘hat’", "product in (100,200)", "product contains %hat%"),
        *("total_spent > 0,500", "total_spent > 12,3456", "total_spent > '12,3456'"),
    ],
)
def test_a_filter_is_never_half_understood(text):
    with pytest.raises(Refusal):
        parse_rules(rules_from_text(text, "EUR"))


@pytest.mark.parametrize(
    ("text", "currency", "fields"),
    [
        ("5.00 off", "EUR", {"kind": "issue_coupon", "amount_minor": 500}),
        ("a ¥1,000 coupon", "JPY", {"amount_minor": 1000}),
        (
            "$7.50 off, minimum 40, valid 14 days",
            "USD",
            {"amount_minor": 750, "minimum_minor": 4000, "valid_days": 14},
        ),
        ("15% off", "EUR", {"kind": "percent_coupon", "percent": 15, "allowance_minor": 500}),
        ("10% off on orders of 80 or more", "EUR", {"allowance_minor": 800}),
        ("Free shipping, allowance 6", "EUR", {"kind": "free_shipping", "allowance_minor": 600}),
        ("5 PEN off, minimum spend 40", "PEN", {"amount_minor": 500, "minimum_minor": 4000}),
        ("tag Win Back", "EUR", {"kind": "apply_tag", "tag": "Win Back"}),
    ],
)
def test_an_offer_is_read_in_the_stores_currency(text, currency, fields):
    assert fields.items() <= offer_from_text(text, currency, lambda: 3333).model_dump().items()


@pytest.mark.parametrize(
    "text",
    [
        *("", "$5 off", "5 USD off", "5,50 off", "-5 off", "0 off", "5.001 off", "12.5% off"),
        *("5 off hats", "5 off or 10% off", "5 off, 6 off", "free shipping", "5 off, allowance 9"),
        *(".50 off", "€,50 off", "0,500 off", "1234,567 off", "off, minimum 40,50"),
    ],
)
def test_an_offer_is_never_half_understood(text):
    with pytest.raises(Refusal):
        offer_from_text(text, "EUR", lambda: 3333)
