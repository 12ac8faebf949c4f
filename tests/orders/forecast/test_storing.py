"""What a forecast reads, when it is made again, and what is kept of it."""

import json
from datetime import date, timedelta

import pytest

from orders.forecast.models import CustomerForecast, Forecast
from orders.forecast.queries import latest_forecasts, predicted
from orders.forecast.refreshing import forecast_to_show
from orders.forecast.services import forecast_for, is_current
from orders.imports.revert import revert_import
from orders.sales import links
from orders.sales.models import Customer
from portal.privacy.erasure import erase_shopper
from portal.privacy.export import export_shopper
from portal.privacy.shoppers import Shopper
from tenants.accounts.actors import COMMAND_LINE
from tenants.database.locks import Lock, locked
from tenants.models import Job
from tests.orders.forecast.helpers import LAST_DAY, a_year, rows_of
from tests.support.shop import run_scheduled, work

EARLIER = LAST_DAY - timedelta(100)
HEADER = "order_id,customer_id,placed_at,total,status,refunded,updated_at\n"


@pytest.fixture
def store(shop):
    shop.load(a_year())
    return shop.store()


def customer(ref):
    return Customer.objects.get(external_id=ref)


def test_a_past_day_uses_no_later_order_refund_or_cancellation(shop, store):
    bought, changed = EARLIER - timedelta(5), EARLIER + timedelta(5)
    paid = [f"x{n},c{n},{bought},90.00,paid,0,{bought}" for n in (1, 2, 3)]
    for code in "AB":
        shop.load(HEADER + "\n".join(paid), store=code)
    shop.load(a_year(until=EARLIER), store="B")
    fates = {1: "refunded,90.00", 2: "partially_refunded,40.00", 3: "cancelled,0"}
    later = [f"x{n},c{n},{bought},90.00,{fate},{changed}" for n, fate in fates.items()]
    assert shop.load(HEADER + "\n".join(later)).quarantined == 0

    looking_back, then = forecast_for(store, EARLIER), forecast_for(shop.store("B"), EARLIER)

    expected = rows_of(then)
    assert looking_back.customers == len(expected)
    for ref, row in rows_of(looking_back).items():
        assert row == pytest.approx(expected[ref])
    assert looking_back.backtest["actual"] == then.backtest["actual"]


def test_a_refund_counts_from_its_day(shop):
    shop.load(
        HEADER + "1,ann,2026-01-05,9.00,refunded,9.00,2026-01-20\n2,bo,2026-02-01,9.00,paid,,"
    )
    buyers = {day: set(rows_of(forecast_for(shop.store(), date(2026, 1, day)))) for day in (19, 20)}
    assert buyers == {19: {"ann"}, 20: set()}


def test_a_file_that_only_dates_a_refund_changes_the_forecast(shop):
    shop.load(HEADER + "1,ann,2026-01-05,9.00,paid,9.00,\n2,bo,2026-02-01,9.00,paid,,")
    day = date(2026, 1, 19)
    assert forecast_for(shop.store(), day).customers == 0
    shop.load("order_id,customer_id,placed_at,total,type\n1,ann,2026-01-20,-9.00,refund")
    assert forecast_for(shop.store(), day).customers == 1


def test_the_schedule_catches_a_change_whose_job_was_lost(store):
    Job.objects.all().delete()
    run_scheduled("forecasts")
    work()
    assert [is_current(each) for each in latest_forecasts([store])] == [True]


def test_the_worker_follows_imports_and_links(shop, store):
    assert latest_forecasts([store]) == []
    work()
    (first,) = latest_forecasts([store])
    assert (first.as_of, first.days, first.customers) == (LAST_DAY, 90, 120)
    run_scheduled("forecasts")
    assert not Job.objects.exists()

    pair = sorted(customer(ref).pk for ref in ("c1", "c2"))
    with locked(Lock.SALES):
        links.add_links([tuple(pair)])
    assert forecast_to_show(store) == first
    assert not is_current(first)
    work()

    (second,) = latest_forecasts([store])
    assert (second.customers, is_current(second)) == (119, True)
    both = Customer.objects.filter(pk__in=pair).annotate(
        chance=predicted("chance_to_buy", [second])
    )
    assert [each.chance for each in both] == [second.rows.get(customer=pair[0]).chance_to_buy] * 2


def test_only_a_few_are_kept_and_the_default_is_one(shop):
    shop.load(HEADER + "1,ann,2026-01-05,9.00,paid,,")
    default = forecast_for(shop.store())
    newest = [forecast_for(shop.store(), days=days) for days in range(1, 9)][-5:]
    assert set(Forecast.objects.all()) == {default, *newest}
    assert CustomerForecast.objects.count() == 6
    assert forecast_for(shop.store()) == default


def test_a_revert_takes_its_customers_out(shop):
    source = shop.load(a_year())
    work()
    revert_import(actor=COMMAND_LINE, source=source, in_worker=False)
    assert not CustomerForecast.objects.exists()
    work()
    assert [each.customers for each in latest_forecasts([shop.store()])] == [0]


def test_a_shopper_can_see_their_forecast_and_erasing_them_moves_no_total(store):
    before, shopper = forecast_for(store), Shopper([customer("c7").pk])
    (theirs,) = json.loads(export_shopper(actor=COMMAND_LINE, shopper=shopper))["customerforecast"]
    assert theirs["chance_to_buy"] == rows_of(before)["c7"]["chance_to_buy"]

    erase_shopper(actor=COMMAND_LINE, shopper=shopper)

    assert "c7" not in rows_of(before)
    assert forecast_for(store).expected_spend_minor == before.expected_spend_minor
