"""Our totals against the shop's, while it is busy. WOOCOMMERCE_TEST_ORDERS says how many orders."""

import os
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from threading import Event

import pytest
from django.db.models import Sum

from orders.models import Order
from orders.sales.amounts import GIVEN_BACK, MOVED_MONEY, SOLD
from tenants.database.bulk import batches
from tests.orders.connectors.woocommerce.helpers import sync
from tests.support.woocommerce.history import History

ORDERS = int(os.environ.get("WOOCOMMERCE_TEST_ORDERS", 250))


def sync_while_staff_work(shop, history):
    is_over = Event()

    def work():
        while not is_over.wait(0.02):
            history.change_one()

    with ThreadPoolExecutor() as pool:
        staff = pool.submit(work)
        try:
            sync(shop)
        finally:
            is_over.set()
        staff.result()


def in_the_shop(history):
    """The total and the refunds of each order that was paid, in cents."""
    amounts = {}
    for ids in batches(history.orders, 100):
        query = {"include": ids, "per_page": 100, "_fields": "number,status,total,refunds"}
        for order in history.woo.get("orders", status="processing,completed,refunded", **query):
            total = Decimal(order["total"])
            refunds = -sum(Decimal(refund["total"]) for refund in order["refunds"])
            given_back = total if order["status"] == "refunded" else refunds
            amounts[order["number"]] = (total * 100, given_back * 100)
    return amounts


def check_totals(shop, history):
    untouched = {order_id: order["number"] for order_id, order in history.orders.items()}
    sync_while_staff_work(shop, history)
    assert history.changed
    # This is checked now, since a second sync would make up for an order that the first skipped.
    expected = {number for at, number in untouched.items() if at not in history.changed}
    assert expected <= set(Order.objects.values_list("number", flat=True))

    # Each round looks for deletions among 400 of the older orders.
    for _ in range(len(untouched) // 400 + 1):
        sync(shop)
    ours = Order.objects.filter(MOVED_MONEY).annotate(sold=SOLD, given_back=GIVEN_BACK)
    amounts = {order.number: (order.sold, order.given_back) for order in ours}
    assert amounts == in_the_shop(history)
    assert ours.aggregate(refunds=Sum("given_back"))["refunds"] > 0


@pytest.mark.slow
def test_our_totals_are_the_shops_own_though_orders_change_during_the_sync(shop, woo, connection):
    history = History(woo)
    history.add_orders(ORDERS)
    check_totals(shop, history)
