"""The cost of a new customer, and the month in which it is paid back."""

from calendar import monthrange
from datetime import date
from random import Random

import pytest

from orders.experiments.margin import set_margin
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.metrics.test_value_against_plain_python import nearest, plain_cohorts
from tests.support.ads import load_ads
from tests.support.plain_shop import PlainShop

pytestmark = pytest.mark.servers

ORDERS = """order_id,customer_id,placed_at,unit_price
1,a,2026-01-05,30
2,a,2026-02-05,-25
3,a,2026-03-05,40
4,b,2026-04-02,1
"""


def meta(*rows, currency="USD"):
    header = f"Reporting starts,Reporting ends,Campaign name,Amount spent ({currency})"
    return "\n".join([header, *(f"{first},{last},Spring,{spend}" for first, last, spend in rows)])


def costs(shop, **query):
    return shop.api("viewer").get("metrics/acquisition-cost/", store="A", **query).json()


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "margin"), [(0, None), (5, 40), (7, 75)])
def test_cost_and_payback_agree_with_plain_python(db, seed, margin):
    plain, chance = PlainShop(seed), Random(seed)
    spend = {date(2026, n, 1): chance.randrange(100, 1500) for n in (1, 2, 4)}
    for month, minor in spend.items():
        last = month.replace(day=monthrange(2026, month.month)[1])
        load_ads(plain.shop, meta((month, last, minor / 100)))
    load_ads(plain.shop, meta(("2026-03-01", "2026-03-31", 9)), store="B")
    with plain.shop.scope():
        set_margin(actor=COMMAND_LINE, store=plain.store, percent=margin)
    found = costs(plain.shop, as_of="2026-04-30", months=4)
    cohorts = plain_cohorts(plain, date(2026, 1, 1), date(2026, 4, 30))
    for month, row in zip((date(2026, n, 1) for n in range(1, 5)), found["months"], strict=True):
        size, cells = cohorts.get(month, (0, []))
        assert (row["spend_minor"], row["new_customers"]) == (spend.get(month), size)
        if not (month in spend and size):
            assert (row["cost_minor"], row["payback"]) == (None, None)
            continue
        earned = [sum(orders.values()) * (margin or 100) for orders in cells]
        covered = [n for n in range(len(cells)) if min(earned[n:]) >= 100 * spend[month]]
        assert row["cost_minor"] == nearest(spend[month], size)
        assert row["earned_back_minor"] == nearest(earned[-1], 100 * size)
        assert (row["payback"] or {}).get("months_later") == min(covered, default=None)
    new = sum(cohorts[month][0] for month in spend if month in cohorts)
    assert found["current"]["cost_minor"] == nearest(sum(spend.values()), new)
    previous = costs(plain.shop, as_of="2026-04-30", months=2)["previous"]
    assert previous == costs(plain.shop, as_of="2026-02-28", months=2)["current"]


def test_a_cohort_that_a_credit_note_took_below_its_cost_pays_back_later(shop):
    shop.load(ORDERS)
    load_ads(shop, meta(("2026-01-01", "2026-01-31", 20)))
    assert costs(shop)["months"][0]["payback"]["month"] == "2026-03"
    assert costs(shop, as_of="2026-02-28")["months"][0]["payback"] is None
    page = shop.browser().get(f"{shop.url}figures/value/").text
    assert ">Mar 2026</a>" in page
    assert "The store has no margin" in page


@pytest.mark.parametrize(
    ("reports", "code"),
    [
        ([meta(("2026-01-01", "2026-01-20", 5))], "partly_covered"),
        ([meta(("2026-01-01", "2026-02-28", 5))], "not_by_day"),
        ([meta(("2026-01-01", "2026-01-31", 5), currency="EUR")], "currency_differs"),
        ([meta(("2026-01-01", "2026-01-31", spend)) for spend in (5, 6)], "counted_twice"),
    ],
)
def test_spend_that_the_reports_do_not_settle_is_not_guessed(shop, reports, code):
    shop.load(ORDERS)
    for report in reports:
        load_ads(shop, report)
    found = costs(shop)
    assert [reason["code"] for reason in found["months"][0]["why_not"]] == [code]
    assert found["current"]["cost_minor"] is None
    page = shop.browser().get(f"{shop.url}figures/value/").text
    assert found["months"][0]["why_not"][0]["detail"] in page


def test_a_report_by_day_is_divided_among_its_months(shop):
    shop.load(ORDERS)
    days = {"2026-01-01": 1, "2026-01-31": 2, "2026-02-01": 4, "2026-02-28": 8}
    load_ads(shop, meta(*((day, day, spend) for day, spend in days.items())))
    assert [month["spend_minor"] for month in costs(shop)["months"]] == [300, 1200, None, None]
