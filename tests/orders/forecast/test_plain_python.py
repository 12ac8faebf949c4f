"""Holds the stored figures against plain Python, in shops with links, credits and currencies."""

from collections import defaultdict
from datetime import timedelta
from math import ceil, sqrt
from random import Random
from statistics import mean, median

import pytest

from orders.forecast.services import forecast_for
from orders.sales import links
from orders.sales.models import Customer
from tenants.database.locks import Lock, locked
from tests.orders.forecast.helpers import LAST_DAY, rows_of
from tests.support.plain_shop import STATUSES, Sale


def random_sales(chance):
    for number in range(320):
        total = chance.choice([0, 100, 200, 900, 2500, -100])
        yield Sale(
            number=f"o{number}",
            who=chance.choice([f"c{int(chance.expovariate(1 / 40))}"] * 9 + [""]),
            day=LAST_DAY - timedelta(chance.randrange(0, 500, 5)),
            total=total,
            refunded=chance.choice([0, 0, 0, 50, 100]) * (total > 0),
            status=chance.choice(STATUSES),
            currency=chance.choice(["USD"] * 5 + ["EUR"]),
            sku="",
        )


def sales_by_person(shop, chance):
    """Imports a random shop and links some records. A person goes by their lead's id."""
    sales = list(random_sales(chance))
    lines = [
        f"{s.number},{s.who},{s.day},{s.total / 100:.2f},{s.refunded / 100:.2f},{s.status},"
        f"{s.currency}"
        for s in sales
    ]
    header = "order_id,customer_id,placed_at,unit_price,refunded,status,currency"
    assert shop.load("\n".join([header, *lines])).quarantined == 0
    refs = dict(Customer.objects.values_list("pk", "external_id"))
    linked = sorted(chance.sample(sorted(refs), 12))
    pairs = list(zip(linked[:6], linked[6:], strict=True))
    with locked(Lock.SALES):
        links.add_links(pairs)
    leads, theirs = {refs[other]: refs[lead] for lead, other in pairs}, defaultdict(list)
    for sale in sales:
        if sale.who and sale.moved_money:
            theirs[leads.get(sale.who, sale.who)].append(sale)
    return theirs


def purchase_days(sales, last_day, days=9999):
    return sorted({s.day for s in sales if s.is_purchase and 0 <= (last_day - s.day).days < days})


def spend(sales, last_day, days):
    return sum(s.net for s in sales if s.currency == "USD" and 0 <= (last_day - s.day).days < days)


@pytest.mark.parametrize("seed", range(3))
def test_every_figure_that_needs_no_model(shop, seed):
    chance = Random(seed)
    sales, as_of = sales_by_person(shop, chance), LAST_DAY - timedelta(seed * 35)
    days = chance.choice([30, 60, 90])
    forecast = forecast_for(shop.store(), as_of, days)
    rows, then = rows_of(forecast), as_of - timedelta(days)

    bought = {ref: on for ref in sales if (on := purchase_days(sales[ref], as_of))}
    second = ceil(median((on[1] - on[0]).days for on in bought.values() if len(on) > 1))
    assert (set(rows), forecast.second_purchase_days) == (set(bought), second)
    for ref, on in bought.items():
        row = rows[ref]
        gap = ceil((on[-1] - on[0]).days / (len(on) - 1)) if len(on) > 1 else second
        overdue = max((as_of - on[-1]).days - gap, 0)
        assert (row["usual_gap_days"], row["days_overdue"]) == (gap, overdue)
        stake = max(spend(sales[ref], as_of, 365), 0) if overdue else 0
        assert row["at_risk_minor"] == round(stake * (1 - row["chance_to_buy"]))
        assert (row["backtest_tenth"] is not None) == (on[0] <= then)
    assert forecast.overdue == sum(row["days_overdue"] > 0 for row in rows.values())
    for name in ("at_risk_minor", "expected_spend_minor", "expected_purchases"):
        assert getattr(forecast, name) == pytest.approx(sum(row[name] for row in rows.values()))

    def totals(refs, last_day):
        counts = [len(purchase_days(sales[ref], last_day, days)) for ref in refs]
        spent = sum(spend(sales[ref], last_day, days) for ref in refs)
        return {"buyers": sum(map(bool, counts)), "purchases": sum(counts), "spend_minor": spent}

    tested, record = [ref for ref in rows if rows[ref]["backtest_tenth"]], forecast.backtest
    tested.sort(key=lambda ref: (-rows[ref]["backtest_chance"], rows[ref]["backtest_tenth"]))
    tenths = [[r for at, r in enumerate(tested) if at * 10 // len(tested) == n] for n in range(10)]
    for found, refs in zip([record, *record["tenths"]], [tested, *tenths], strict=True):
        assert (found["actual"], found["last_period"]) == (totals(refs, as_of), totals(refs, then))
        said = sum(rows[ref]["backtest_predicted"] for ref in refs)
        assert found["predicted"]["purchases"] == pytest.approx(said)
    for name in ("predicted", "last_period"):
        errors = [rows[r][f"backtest_{name}"] - totals([r], as_of)["purchases"] for r in tested]
        assert record["scores"][name]["rmse"] == pytest.approx(sqrt(mean(e * e for e in errors)))
