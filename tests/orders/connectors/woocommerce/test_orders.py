"""Orders coming in: their amounts, their statuses, and what takes them out of the figures."""

from datetime import UTC, datetime, timedelta

import pytest

from orders.connectors.services import update_connection
from orders.models import Customer, Order
from orders.returns.units import Units
from orders.sales.order_book import find_orders
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.models import Store
from tests.orders.connectors.woocommerce.helpers import counted, numbers, stored, sync

pytestmark = pytest.mark.slow

SHIPPING = [{"method_id": "flat_rate", "total": "5.00"}]


@pytest.fixture
def hat(woo):
    return woo.product("Hat & Scarf", "20.00")


def unit_prices(order):
    units = Units(order["number"], stored(order))
    assert units.why_estimated(units.first(1)) == ""
    return [unit.paid_minor for unit in units]


def test_each_line_keeps_its_own_discount_and_tax(shop, woo, connection, hat):
    woo.post("taxes", rate="10", name="Tax")
    coat, book = woo.product("Coat", "100.00"), woo.product("Book", "8.00", tax_status="none")
    lines = [
        {"product_id": coat["id"], "quantity": 1, "subtotal": "100.00", "total": "50.00"},
        {"product_id": hat["id"], "quantity": 2},
        {"product_id": book["id"], "quantity": 1},
    ]
    fees = [{"name": "Gift wrap", "total": "3.00"}]
    order = woo.order(line_items=lines, shipping_lines=SHIPPING, fee_lines=fees)

    sync(shop)

    ours = stored(order)
    assert (order["total"], ours.total_minor, ours.status) == ("115.80", 11580, "paid")
    assert (ours.discount_minor, ours.tax_minor, ours.shipping_minor) == (5000, 980, 800)
    assert [line.product for line in ours.lines] == ["Coat", "Hat & Scarf", "Book"]
    assert unit_prices(order) == [5500, 2200, 2200, 800]


def test_untaxed_goods_get_none_of_the_tax_on_a_fee(shop, woo, connection):
    woo.post("taxes", rate="10", name="Tax")
    book = woo.product("Book", "8.00", tax_status="none")
    order = woo.order((book, 2), fee_lines=[{"name": "Gift wrap", "total": "3.00"}])
    sync(shop)
    assert (stored(order).tax_minor, unit_prices(order)) == (30, [800, 800])


def test_a_negative_fee_lowers_what_was_paid_for_the_goods(shop, woo, connection, hat):
    fees = [{"name": "Goodwill", "total": "-4.00"}]
    order = woo.order((hat, 2), fee_lines=fees, shipping_lines=SHIPPING)
    sync(shop)
    assert (stored(order).total_minor, unit_prices(order)) == (4100, [1800, 1800])


def test_the_coupons_that_an_order_used_come_with_it(shop, woo, connection, hat):
    woo.post("coupons", code="SPRING-10", discount_type="percent", amount="10")
    order = woo.order((hat, 2), coupon_lines=[{"code": "SPRING-10"}])
    sync(shop)
    assert (stored(order).discount_code, stored(order).discount_minor) == ("spring-10", 400)
    assert unit_prices(order) == [1800, 1800]


def test_only_paid_orders_count_and_drafts_are_not_read(shop, woo, connection, hat):
    statuses = "pending on-hold failed cancelled processing completed checkout-draft".split()
    orders = {status: woo.order((hat, 1), status=status) for status in statuses}
    empty = woo.order(email=None, status="pending")

    sync(shop)

    assert counted() == numbers(orders["processing"], orders["completed"])
    assert not find_orders(shop.store().pk, numbers(orders.pop("checkout-draft")))
    ours = [stored(order) for order in orders.values()]
    assert [o.status for o in ours] == ["pending", "pending", "failed", "cancelled", "paid", "paid"]
    assert [bool(o.shipped_at) for o in ours] == [False] * 5 + [True]
    assert (stored(empty).lines, stored(empty).customer_id) == ((), None)


def test_the_shop_may_move_an_order_backwards_even_within_one_second(shop, woo, connection, hat):
    order = woo.order((hat, 1))
    for status, ours in (
        ("cancelled", "cancelled"),
        ("processing", "paid"),
        ("on-hold", "pending"),
    ):
        sync(shop)
        woo.put(f"orders/{order['id']}", status=status)
        sync(shop)
        assert stored(order).status == ours


def test_a_second_sync_imports_nothing(shop, woo, connection, hat):
    account = woo.post("customers", email="ana@example.test")
    woo.order((hat, 1), customer_id=account["id"])
    assert len(sync(shop)) == 3
    assert sync(shop) == []


def test_a_trashed_order_leaves_the_figures_until_it_is_restored(shop, woo, connection, hat):
    kept, trashed = woo.order((hat, 1)), woo.order((hat, 2))
    sync(shop)
    woo.delete(f"orders/{trashed['id']}")
    sync(shop)
    assert counted() == numbers(kept)

    woo.put(f"orders/{trashed['id']}", status="processing")
    sync(shop)
    assert counted() == numbers(kept, trashed)


def test_an_order_that_was_deleted_for_good_leaves_the_figures(shop, woo, connection, hat):
    kept, deleted = woo.order((hat, 1)), woo.order((hat, 2))
    sync(shop)
    woo.delete(f"orders/{deleted['id']}", force=True)
    sync(shop)
    assert counted() == numbers(kept)
    assert Order.objects.get(number=deleted["number"]).left_out == "deleted"


def test_an_order_that_a_switched_off_plugin_hides_is_not_deleted(shop, fake, woo, connection, hat):
    fake.statuses.append("shipped")
    order = woo.order((hat, 1), status="shipped")
    sync(shop)
    fake.statuses.remove("shipped")
    sync(shop)
    assert counted() == numbers(order)


def test_a_status_of_the_shops_own_is_never_guessed(shop, fake, woo, connection, hat):
    fake.statuses += ["packed", "shipped", "chargeback", "quote-sent"]
    paid, shipped, charged_back = (woo.order((hat, 1)) for _ in range(3))
    for order, status in ((paid, "packed"), (shipped, "shipped"), (charged_back, "chargeback")):
        woo.put(f"orders/{order['id']}", status=status)
    on_account, quote = (woo.order((hat, 1), status=each) for each in ("packed", "quote-sent"))

    sync(shop, quarantined={"unknown_status": 2})
    assert counted() == numbers(paid, shipped)
    assert (bool(stored(shipped).shipped_at), bool(stored(paid).shipped_at)) == (True, False)

    values = {"paid_statuses": "wc-packed", "unpaid_statuses": "Quote sent"}
    update_connection(actor=COMMAND_LINE, connection=connection, values=values)
    sync(shop, from_start=True)
    assert (counted(), stored(quote).status) == (numbers(paid, shipped, on_account), "pending")


def test_an_item_is_a_sale_item_only_if_it_was_bought_at_the_lower_price(
    shop, woo, connection, hat
):
    before = woo.order((hat, 1))
    woo.put(f"products/{hat['id']}", sale_price="15.00")
    during = woo.order((hat, 1))
    sync(shop)
    woo.put(f"products/{hat['id']}", sale_price="")
    sync(shop, from_start=True)
    assert [stored(order).lines[0].on_sale for order in (before, during)] == [False, True]


def test_an_order_in_another_currency_keeps_it(shop, woo, connection, hat):
    order = woo.order((hat, 1), currency="JPY")
    sync(shop)
    assert (stored(order).currency, stored(order).total_minor) == ("JPY", 20)


def export(order, number, email="mira@example.test"):
    header = "Order Number,Order Status,Order Date,Email (Billing),Order Total Amount"
    placed = order["date_created"].replace("T", " ")[:16]
    return f"{header}\n{number},Processing,{placed},{email},{order['total']}\n"


@pytest.mark.parametrize("is_file_first", [True, False])
def test_an_order_that_came_by_file_and_by_sync_is_one_order_of_one_customer(
    shop, woo, connection, hat, is_file_first
):
    Store.objects.update(timezone="America/New_York")
    billing = {"email": "mira@example.test"}
    account = woo.post("customers", email="m.okafor@example.test", billing=billing)
    order = woo.order((hat, 1), customer_id=account["id"])
    if not is_file_first:
        sync(shop)
    assert shop.load(export(order, order["number"])).reasons == {}
    sync(shop)

    assert Order.objects.get().customer.external_id == str(account["id"])
    assert Customer.objects.filter(email__in=(account["email"], billing["email"])).count() == 1
    assert len(stored(order).lines) == 1


def test_an_export_in_the_shops_zone_may_date_an_order_on_another_day(shop, fake, woo, connection):
    fake.timezone = "Asia/Tokyo"
    order = woo.order((woo.product("Hat", "20"), 1))
    order = fake.orders[order["id"]]
    order |= fake.dated("date_created", datetime(2026, 5, 2, 18, 5, tzinfo=UTC))
    shop.load(export(order, order["number"]))
    sync(shop)
    assert (str(Order.objects.get().placed_on), len(stored(order).lines)) == ("2026-05-03", 1)


def test_a_file_may_name_an_order_by_its_id_where_a_plugin_numbers_them(
    shop, fake, woo, connection, hat
):
    fake.timezone = shop.store().timezone
    exported, later = woo.order((hat, 1)), woo.order((hat, 1), email="bo@example.test")
    shop.load(export(exported, exported["id"]))
    shop.load(export(later, later["id"], email="another@example.test"))
    fake.orders[exported["id"]]["number"], fake.orders[later["id"]]["number"] = "A-1", "A-2"

    sync(shop)
    assert counted() == {str(exported["id"]), str(later["id"]), "A-2"}

    fake.clock_ahead = timedelta(minutes=1)
    woo.delete(f"orders/{exported['id']}")
    sync(shop)
    assert counted() == {str(later["id"]), "A-2"}


@pytest.mark.parametrize("name", ["{id}", "#{id}", "#A-1"])
def test_a_file_after_a_sync_may_name_an_order_by_its_id_or_with_a_hash(
    shop, fake, woo, connection, hat, name
):
    fake.timezone = shop.store().timezone
    order = fake.orders[woo.order((hat, 1))["id"]]
    order["number"], name = "A-1", name.format(id=order["id"])
    sync(shop)

    assert shop.load(export(order, name)).duplicates == 1
    assert counted() == {"A-1"}
    shop.load(
        "order_id,order_date,email,type,total\n"
        f"{name},{order['date_created']},mira@example.test,refund,-5.00\n"
    )
    assert list(Order.objects.values_list("number", "refunded_minor")) == [("A-1", 500)]

    shop.load(export(order | {"total": "7.00"}, name, email="at-the-till@example.test"))
    assert counted() == {"A-1", name}
