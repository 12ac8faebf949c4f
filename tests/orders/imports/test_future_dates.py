"""An order dated after its import must not make the data seem newer than it is."""

from datetime import date
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from orders.imports.revert import revert_import
from orders.models import Customer, Import, Order, QuarantinedRow
from orders.sales.queries import customers_on, data_runs_to
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.imports.helpers import outcome, table
from tests.support.shop import work

HEADER = "order_id,customer_id,placed_at,total"


@pytest.fixture(autouse=True)
def _noon(time_machine):
    time_machine.move_to("2026-09-01 12:00 +0000")


@pytest.mark.parametrize(
    ("placed_at", "expected", "runs_to"),
    [
        ("2026-09-02 11:00", {"accepted": 2}, date(2026, 9, 1)),
        ("2026-09-02 13:00", {"accepted": 1, "future_date": 1}, date(2026, 8, 1)),
        ("2062-08-01 09:00", {"accepted": 1, "future_date": 1}, date(2026, 8, 1)),
    ],
)
def test_an_order_may_be_at_most_a_day_ahead(shop, placed_at, expected, runs_to):
    source = shop.load(table(HEADER, "1,c1,2026-08-01 09:00,5.00", f"2,c2,{placed_at},5.00"))
    assert outcome(source) == expected
    assert Customer.objects.count() == expected["accepted"]
    assert data_runs_to(shop.store()) == runs_to


def test_every_line_of_such_an_order_is_held_back(shop):
    header = "order_id,customer_id,placed_at,sku,quantity,unit_price"
    source = shop.load(table(header, "1,c1,2027-08-01,a,1,5.00", "1,c1,2027-08-01,b,1,5.00"))
    assert outcome(source) == {"future_date": 2}
    assert data_runs_to(shop.store()) is None


def test_it_is_replayed_once_corrected_and_not_because_time_has_passed(shop, time_machine):
    shop.load(table(HEADER, "1,c1,2026-10-08,5.00"))
    time_machine.move_to("2026-11-01 12:00 +0000")
    api, route = shop.api(), f"quarantine/{QuarantinedRow.objects.get().pk}"
    assert api.post(f"{route}/replay/").json()["status"] == "open"
    api.post(f"{route}/fix/", {"values": {"placed_at": "2026-08-10"}})
    assert api.post(f"{route}/replay/").json()["status"] == "replayed"
    assert data_runs_to(shop.store()) == date(2026, 8, 10)


def test_one_that_was_stored_before_the_upgrade_never_counts(shop, time_machine):
    then, store = timezone.now(), shop.store()
    time_machine.move_to("2027-09-01 12:00 +0000")
    shop.load(table(HEADER, "1,c1,2026-08-01,5.00", "2,c1,2027-08-01,5.00"))
    shop.load(table(HEADER, "1,c1,2027-08-01,5.00"), store="B")
    Import.objects.update(started_at=then)

    import_module("orders.migrations.0003_misdated_orders").mark_misdated_orders(apps, None)

    assert (data_runs_to(store), data_runs_to(shop.store("B"))) == (date(2026, 8, 1), None)
    assert customers_on(store, date(2026, 8, 1)).filter(purchases=1).count() == 1
    later = shop.load(table(HEADER, "3,c1,2027-08-20,5.00"))
    assert data_runs_to(store) == date(2027, 8, 20)
    revert_import(actor=COMMAND_LINE, source=later)
    work()
    assert data_runs_to(store) == date(2026, 8, 1)
    assert Order.objects.count() == 3
