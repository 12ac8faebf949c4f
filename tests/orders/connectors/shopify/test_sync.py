from datetime import timedelta

import pytest
from django.utils import timezone

from orders.connectors.services import check_connection, disconnect_store
from orders.connectors.shopify import feeds
from orders.models import Customer, Import, Order, Product, QuarantinedRow
from orders.sales.queries import data_runs_to, synced_at
from orders.sync import engine, polling
from orders.sync.queries import live_syncs
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tenants.models import AuditEntry, Job
from tests.orders.connectors.shopify.helpers import SHIRT, SOCKS, days_ago, sync, tick
from tests.support.shop import FIXTURES, command, work
from tests.support.shopify.state import bag, stamp

pytestmark = [pytest.mark.usefixtures("connection"), pytest.mark.slow, pytest.mark.servers]
EXPORT = FIXTURES / "exports/shopify_orders.csv"


def stock_as_exported(fake):
    """The shop that `shopify_orders.csv` was exported from."""
    mira = fake.add_customer("Mira Okafor", "mira@example.test")
    jon = fake.add_customer("Jon Aldana", phone="+16175550123")
    theo = fake.add_customer("Théo Marchand", "theo@example.test")
    sock, small, large = (
        (*SOCKS[:2], 1, "12.50"),
        *((f"LS-{size}", f"Linen Shirt - {size}", 1, "40.00") for size in "SL"),
    )
    fake.add_order("#1001", mira, [SHIRT, sock, sock], at="2026-03-07T23:40:10-08:00")
    fake.add_order("#1002", jon, [large], at="2026-03-09T09:15:00-07:00")
    fake.refund(fake.add_order("#1003", mira, [SOCKS, small], at="2026-03-20T12:00-07:00"), "12.50")
    cancelled = fake.add_order("#1004", theo, [sock], at="2026-03-21T08:00:00-07:00")
    cancelled["cancelledAt"] = "2026-03-21T16:00:00Z"


def test_the_command_imports_customers_products_and_orders_with_a_files_report(shop, fake, mira):
    mira["defaultAddress"] = {
        **{"address1": "12 Alder Row", "address2": None, "city": "Boston", "zip": "02134"},
        **{"provinceCode": "MA", "countryCodeV2": "US"},
    }
    variants = [("LS-M", "M", "40.00", 4), ("LS-L", "L", "42.00", None), (None, "XL", "9.00", 1)]
    fake.add_product("Linen Shirt", variants)
    order = fake.ship(fake.add_order("#1001", mira, [SHIRT, SOCKS]))
    order["discountCodes"] = ["WELCOME", "CFABC"]

    code, result = command("sync_store", "--tenant", "acme", "--store", "A")

    assert code == 0
    assert [(r["kind"], r["rows"], r["accepted"]) for r in result["imports"]] == [
        ("customers", 1, 1),
        ("products", 2, 2),
        ("orders", 2, 2),
    ]
    assert result["imports"][2]["totals_minor"] == {"USD": 7000}
    stored = Order.objects.get()
    assert (stored.number, stored.discount_code) == ("#1001", "WELCOME, CFABC")
    assert stamp(stored.delivered_at) == order["fulfillments"][0]["deliveredAt"]
    customer = stored.customer
    assert (customer.ref, customer.name) == (mira["legacyResourceId"], "Mira Okafor")
    assert (customer.postcode, customer.consent) == ("02134", "yes")
    assert customer.consent_source == "Shopify sync"
    assert set(Product.objects.values_list("sku", "external_id", "price_minor", "stock")) == {
        ("LS-M", "linen-shirt", 4000, 4),
        ("LS-L", "linen-shirt", 4200, None),
    }
    assert b"#1001" in Import.objects.get(kind="orders").path.read_bytes()


def test_each_parcels_tracking_is_read(shop, fake, order, connection):
    link = {"number": "1Z9990001", "url": "https://carrier.example/1Z9990001"}
    fake.ship(order, parcels=[link, {"number": "1Z9990002", "url": None}])
    sync(shop)
    assert Order.objects.get(number="#1001").tracking == f"1Z9990001 {link['url']}, 1Z9990002"


def test_the_command_refuses_a_store_that_has_no_shop():
    code, result = command("sync_store", "--tenant", "acme", "--store", "B")
    assert (code, result["code"]) == (1, "not_a_shop")


def test_orders_that_came_by_file_are_duplicates_in_a_sync(shop, fake):
    stock_as_exported(fake)
    shop.load(EXPORT)

    assert sync(shop)["orders"] == (0, 0, 7)
    assert Order.objects.count() == 4
    assert Customer.objects.exclude(external_id=None).count() == Customer.objects.count() == 3


def test_orders_that_came_by_sync_are_duplicates_in_a_file(shop, fake):
    stock_as_exported(fake)
    sync(shop)

    report = shop.load(EXPORT)

    assert (report.rows, report.duplicates) == (7, 7)
    assert (Order.objects.count(), Customer.objects.count()) == (4, 3)


def test_an_old_export_does_not_undo_a_refund_that_came_by_sync(shop, fake):
    stock_as_exported(fake)
    fake.refund(fake.orders[0], "70.00")
    sync(shop)

    assert shop.load(EXPORT).reasons == {"stale_update": 3}
    assert Order.objects.get(number="#1001").status == "refunded"


def test_an_order_that_was_entered_afterwards_keeps_the_date_that_its_file_gave(shop, fake):
    stock_as_exported(fake)
    fake.orders[0]["processedAt"] = "2025-11-01T10:00:00Z"
    shop.load(EXPORT)
    assert sync(shop)["orders"] == (0, 0, 7)


def test_a_shop_that_has_not_changed_makes_no_import_but_is_fresh(shop, fake, mira):
    fake.add_order("#1001", mira, [SHIRT], at=days_ago(20))
    sync(shop)
    first = synced_at(shop.store())

    assert sync(shop) == {}
    assert synced_at(shop.store()) > first
    assert data_runs_to(shop.store()) == shop.store().today()
    assert sync(shop, from_start=True) == {"customers": (0, 0, 1), "orders": (0, 0, 1)}


@pytest.mark.parametrize("hours_ahead", [0, -3])
def test_a_change_that_the_search_shows_late_is_still_read(shop, fake, mira, hours_ahead):
    fake.clock_ahead = timedelta(hours=hours_ahead)
    late = fake.add_order("#1001", mira, [SHIRT])
    fake.unindexed.add(late["id"])
    fake.clock_ahead += timedelta(minutes=10)
    fake.add_order("#1002", mira, [SHIRT])
    assert sync(shop)["orders"] == (1, 0, 0)

    fake.unindexed.clear()
    assert sync(shop) == {"orders": (1, 0, 0)}


def test_long_lists_are_read_to_their_ends(shop, fake, mira, monkeypatch):
    monkeypatch.setattr(feeds.Orders, "page_size", 2)
    fake.bulk.is_refused = True
    monkeypatch.setattr(polling, "RECORDS_AN_IMPORT", 2)
    fake.add_product("Thread", [(f"T{n}", str(n), "1.00", 1) for n in range(17)])
    fake.add_order("#1", mira, [(f"T{n}", "Thread", 1, "1.00") for n in range(12)])
    for number in range(2, 8):
        fake.add_order(f"#{number}", mira, [SHIRT])
    for order in fake.orders:
        order["updatedAt"] = stamp(days_ago(1))  # A bulk edit gives them all one time.

    counts = sync(shop)

    assert (counts["products"], counts["orders"]) == ((17, 0, 0), (18, 0, 0))
    assert Import.objects.filter(kind="orders").count() == 4


def test_an_order_that_changes_while_pages_are_read_is_one_order(shop, fake, mira, monkeypatch):
    monkeypatch.setattr(feeds.Orders, "page_size", 1)
    fake.bulk.is_refused = True
    for number in (1, 2):
        fake.add_order(f"#{number}", mira, [SHIRT])["updatedAt"] = stamp(days_ago(1))
    fake.upset("ReadOrders", None, None, lambda: fake.refund(fake.orders[0], "45.00"))

    assert sync(shop)["orders"] == (2, 0, 0)
    assert Order.objects.get(number="#1").status == "refunded"


def test_pages_shrink_until_shopify_accepts_their_cost(shop, fake, mira):
    fake.linear_costs = True
    fake.add_order("#1001", mira, [SHIRT])
    assert sync(shop)["orders"] == (1, 0, 0)


def test_a_sync_that_is_cut_off_keeps_what_it_read_and_goes_on(shop, fake, mira, monkeypatch):
    monkeypatch.setattr(feeds.Orders, "page_size", 1)
    fake.bulk.is_refused = True
    for number in (1, 2, 3):
        fake.add_order(f"#{number}", mira, [SHIRT])
    fake.upset("ReadOrders", None, None, "lose_reply")

    with pytest.raises(Refusal, match="no_reply"):
        sync(shop)
    assert (Order.objects.count(), synced_at(shop.store())) == (1, None)
    assert live_syncs().get().status == "failed"

    assert sync(shop) == {"orders": (2, 0, 0)}
    assert live_syncs().get().status == "current"


def test_a_sync_that_dies_after_its_import_loses_and_doubles_nothing(shop, fake, mira, monkeypatch):
    fake.add_order("#1001", mira, [SHIRT])
    with monkeypatch.context() as patch:
        patch.setattr(engine, "_save_progress", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            sync(shop)

    assert sync(shop) == {"customers": (0, 0, 1), "orders": (1, 0, 0)}


def test_a_bad_record_is_quarantined_once_and_the_others_arrive(shop, fake, mira):
    fake.add_order("#1", mira, [SHIRT])["totalPriceSet"] = bag("-1.00")
    fake.add_order("#2", None, [])
    tick()
    tick(minutes=11)

    assert fake.calls.count("ReadOrders") == 2
    assert QuarantinedRow.objects.get().reason == "negative_amount"
    assert Order.objects.get().number == "#2"


def test_two_orders_of_one_name_are_not_mistaken_for_versions(shop, fake, mira):
    fake.add_order("#1", mira, [SHIRT], at=days_ago(9))["updatedAt"] = stamp(days_ago(9))
    fake.add_order("#1", mira, [SHIRT], at=days_ago(2))
    tick()
    assert QuarantinedRow.objects.get().reason == "conflicting_duplicate"


@pytest.mark.parametrize(
    ("state", "expected"),
    [("UNSUBSCRIBED", "no"), ("NOT_SUBSCRIBED", "no"), ("PENDING", "no"), ("SUBSCRIBED", "yes")],
)
def test_consent_follows_the_shop(shop, fake, mira, state, expected):
    sync(shop)
    fake.set_consent(mira, state)
    sync(shop)
    assert Customer.objects.get().consent == expected


def test_the_shop_may_change_both_name_and_address_but_a_copy_of_its_file_may_not(shop, fake, mira):
    sync(shop)
    first = Import.objects.get().path.read_text()
    mira["firstName"], mira["defaultEmailAddress"]["emailAddress"] = "Jo", "jo@example.test"

    assert sync(shop, from_start=True) == {"customers": (0, 1, 0)}
    assert shop.load(first, "customers").reasons == {"conflicting_identity": 1}


def test_a_sync_does_not_bring_back_someone_who_opted_out_elsewhere(shop, fake, mira):
    shop.load("email,consent,consent_at\nmira@example.test,no,2026-02-01\n", "customers")
    sync(shop)
    assert Customer.objects.get().consent == "no"


@pytest.mark.parametrize(("state", "expected"), [("UNSUBSCRIBED", "no"), ("NOT_SUBSCRIBED", "yes")])
def test_a_ticked_order_never_overrides_an_unsubscribe_in_the_shop(
    shop, fake, mira, state, expected
):
    fake.set_consent(mira, state)
    sync(shop)
    row = f"9,{timezone.now().isoformat()},1.00,mira@example.test,yes"
    shop.load(f"order_id,placed_at,total,email,consent\n{row}\n")
    assert Customer.objects.get().consent == expected


def test_never_having_been_asked_in_the_shop_does_not_undo_a_yes_given_elsewhere(shop, fake):
    fake.add_customer("Mira Okafor", "mira@example.test", consent="NOT_SUBSCRIBED")
    shop.load("email,consent,consent_at\nmira@example.test,yes,2026-02-01\n", "customers")
    sync(shop)
    assert Customer.objects.get().consent == "yes"


def test_a_sale_item_stays_one_after_the_sale(shop, fake, mira):
    fake.add_product("Linen Shirt", [("LS-M", "M", "40.00", 4)])
    fake.variant("LS-M")["compareAtPrice"] = "60.00"
    order = fake.add_order("#1001", mira, [SHIRT, SOCKS])
    sync(shop)
    fake.variant("LS-M")["compareAtPrice"] = None
    fake.ship(order)

    assert sync(shop) == {"orders": (0, 2, 0)}
    assert dict(Order.objects.get().lines.values_list("sku", "on_sale")) == {
        "LS-M": True,
        "WS": False,
    }


def test_older_orders_arrive_once_the_scope_is_granted(shop, fake, mira, connection):
    fake.add_order("#1", mira, [SHIRT], at=days_ago(61))["updatedAt"] = stamp(days_ago(61))
    fake.scopes.remove("read_all_orders")
    assert "orders" not in sync(shop)

    fake.scopes.append("read_all_orders")
    check_connection(actor=COMMAND_LINE, connection=connection)
    assert sync(shop) == {"orders": (1, 0, 0)}


def test_a_shop_in_another_currency_is_not_read(shop, fake, mira):
    fake.shop["currencyCode"] = "EUR"
    with pytest.raises(Refusal, match="currency_mismatch"):
        sync(shop)
    assert not Import.objects.exists()


def test_the_schedule_reads_a_new_shop_at_once_and_then_every_ten_minutes(fake, mira, connection):
    tick()
    fake.add_order("#1001", mira, [SHIRT])
    tick(minutes=9)
    assert (Customer.objects.count(), Order.objects.count()) == (1, 0)
    tick(minutes=1)
    assert Order.objects.count() == 1

    disconnect_store(actor=COMMAND_LINE, connection=connection)
    tick(minutes=60)
    assert fake.calls.count("ReadOrders") == 2


def test_a_long_sync_takes_turns_with_other_work(shop, fake, mira, monkeypatch):
    monkeypatch.setattr(engine, "TURN_SECONDS", 0)
    fake.add_order("#1001", mira, [SHIRT])
    tick()
    assert (live_syncs().get().status, Order.objects.count()) == ("running", 0)

    work()
    work()
    assert (live_syncs().get().status, Order.objects.count()) == ("current", 1)
    assert not Job.objects.filter(task=engine.SYNC_JOB.task).exists()


def test_a_lasting_fault_is_audited_once(shop, fake):
    fake.upset("Installation", 402, 402)
    tick()
    tick(minutes=1)

    assert live_syncs().get().code == "shop_unavailable"
    assert AuditEntry.objects.filter(action="refused").count() == 1
    tick(minutes=10)
    assert live_syncs().get().status == "current"
