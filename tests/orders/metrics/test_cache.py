"""The files in which figures are kept: whose they are, when they go, and who fills them."""

from datetime import timedelta

import pytest
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from orders.metrics.periods import period_of
from orders.sales import links
from orders.sales.models import Customer, Freshness, Order, PurchaseSummary
from tenants.accounts.actors import COMMAND_LINE
from tenants.base import tenant_cache
from tenants.lifecycle.services import delete_tenant
from tests.orders.sync.test_removals import till  # noqa: F401
from tests.support.shop import Shop, command, work

HEADER = "order_id,customer_id,placed_at,total\n"
ORDERS = f"{HEADER}1,a,2026-01-05,10.00\n2,b,2026-01-20,20.00\n3,a,2026-02-01,30.00\n"


@pytest.fixture(autouse=True)
def files(settings, tmp_path):
    settings.COUNTERFOIL_HOME = tmp_path
    return lambda: sorted(tmp_path.glob("figures/*/*"))


def order_value(shop, store="A"):
    found = shop.api("viewer").get("metrics/average-order-value/", store=store)
    return found.json()["current"]["average_minor"]


def reads_orders(shop):
    viewer = shop.browser("viewer")
    with CaptureQueriesContext(connection) as queries:
        assert viewer.get(f"{shop.url}figures/").status_code == 200
    return any("orders_order" in query["sql"] for query in queries)


def test_a_figure_is_kept_for_its_own_tenant_and_store_alone(shop):
    other = Shop.create("other")
    for each, store, orders in ((shop, "A", ORDERS), (shop, "B", f"{HEADER}1,a,2026-02-01,7.00")):
        each.load(orders, store=store)
    other.load(f"{HEADER}1,a,2026-02-01,9.00")
    # An upgrade gives every store the same revision.
    revision = period_of(shop.store()).revision
    for each in (shop, other):
        with each.scope():
            Freshness.objects.update(revision=revision)
    for _ in range(2):
        assert [order_value(shop), order_value(shop, "B"), order_value(other)] == [2000, 700, 900]
    tenant_cache.write("key", "acme's")
    with other.scope():
        assert tenant_cache.read("key") is None
    limited = shop.api("viewer", ["B"]).get("metrics/average-order-value/", store="A")
    assert "current" not in limited.json()


def test_a_figure_is_not_kept_if_the_orders_changed_while_it_was_worked_out(shop, files):
    shop.load(ORDERS)
    period_of(shop.store()).remembered("slow", lambda: shop.load(f"{HEADER}4,c,2026-02-01,1").rows)
    assert files() == []


def test_a_damaged_file_or_a_folder_that_cannot_be_written_costs_no_figure(shop, files, tmp_path):
    shop.load(ORDERS)
    order_value(shop)
    (kept,) = files()
    kept.write_bytes(kept.read_bytes()[:-9])
    assert order_value(shop) == 2000
    tenant_cache.clear_all()
    (tmp_path / "figures").write_text("not a folder")
    assert order_value(shop) == 2000


@pytest.mark.parametrize("event", ["erasure", "deletion", "migration"])
def test_what_is_kept_goes_with(shop, files, django_capture_on_commit_callbacks, event):
    other = Shop.create("other")
    for each in (shop, other):
        each.load(ORDERS)
        order_value(each)
    assert len(files()) == 2
    with django_capture_on_commit_callbacks(execute=True):
        if event == "erasure":
            assert command("erase_shopper", "--tenant=acme", "--customer=a", "--confirm")[0] == 0
        elif event == "deletion":
            delete_tenant(actor=COMMAND_LINE, tenant=shop.tenant)
        else:
            emit_post_migrate_signal(0, False, "default")
    left = [] if event == "migration" else [str(other.tenant.pk)]
    assert [file.parent.name for file in files()] == left


def test_after_an_import_or_a_link_the_worker_has_read_the_orders_for_the_page(shop):
    shop.load(ORDERS)
    assert reads_orders(shop)
    shop.load(f"{HEADER}4,c,2026-03-01,1.00")
    work()
    assert not reads_orders(shop)
    links.add_links([tuple(Customer.objects.order_by("pk").values_list("pk", flat=True)[:2])])
    work()
    assert not reads_orders(shop)


def test_a_sync_has_the_worker_prepare_the_page_even_with_no_new_order(shop, till, time_machine):  # noqa: F811
    till.put("1")
    till.counted()
    work()
    time_machine.move_to(timezone.now() + timedelta(2))
    till.counted()
    work()
    assert not reads_orders(shop)


def test_a_credit_note_that_its_sale_replaces_leaves_its_customers_spend(shop):
    header = "order_id,customer_id,placed_at,type,total\n"
    shop.load(f"{header}1,a,2026-01-05,Payment,40.00\n9,a,2026-02-02,Refund,-4.00\n")
    assert PurchaseSummary.objects.get().spent_minor == 3600
    shop.load(f"{header}9,,2026-02-01,Payment,10.00\n")
    assert not Order.objects.filter(is_credit_note=True).exists()
    assert PurchaseSummary.objects.get().spent_minor == 4000
