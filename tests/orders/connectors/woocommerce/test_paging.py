"""No order is skipped, whatever happens in the shop between two pages."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from django.utils import timezone

from orders.connectors.woocommerce.client import Client
from orders.connectors.woocommerce.paging import Pager
from orders.models import Order
from tenants.accounts.models import Store
from tenants.base.refusals import Refusal
from tests.orders.connectors.woocommerce.helpers import counted, numbers, sync


def many_orders(woo, count):
    hat = woo.product("Hat", "20.00")
    return [woo.order((hat, 1)) for _ in range(count)]


def read_ids(pager, between_pages):
    ids, cursor = [], None
    while True:
        items, cursor = pager.read(cursor, _fields="id")
        ids += [item["id"] for item in items]
        if not cursor:
            return ids
        between_pages(ids)


def test_edits_and_deletions_between_pages_hide_no_other_order(woo, connection):
    made, gone = [order["id"] for order in many_orders(woo, 14)], set()

    def disturb(read):
        kept = [each for each in read if each in made and each not in gone]
        if len(gone) < 6 and len(kept) > 3:
            woo.put(f"orders/{kept[0]}", status="completed")
            woo.delete(f"orders/{kept[1]}")
            woo.delete(f"orders/{kept[-1]}", force=True)
            gone.update((kept[1], kept[-1]))

    ids = read_ids(Pager(Client(connection), "orders", 5), disturb)
    assert gone
    assert [each for each in ids if each in made] == made


@pytest.mark.parametrize("seed", range(4))
def test_an_order_that_stays_is_read_once_while_others_come_and_go(fake, connection, seed):
    random = Random(seed)
    orders = [fake.add(fake.orders, {"status": "processing", "number": ""}) for _ in range(80)]
    coming_and_going = random.sample(orders, 50)

    def disturb(_):
        for order in random.sample(coming_and_going, random.choice((0, 1, 3, 30))):
            order["status"] = random.choice(("trash", "processing"))

    ids = read_ids(Pager(Client(connection), "orders", 7), disturb)
    assert ids == sorted(set(ids))
    assert {order["id"] for order in orders if order not in coming_and_going} <= set(ids)


def test_hundreds_of_orders_in_one_second_all_arrive(shop, fake, woo, connection):
    (first,) = many_orders(woo, 1)
    sync(shop)
    for _ in range(230):
        copy = fake.add(fake.orders, {name: v for name, v in first.items() if name != "id"})
        copy["number"] = str(copy["id"])
    fake.upset("GET orders", None, lambda: fake.orders.pop(first["id"]))
    sync(shop)
    assert counted() == numbers(*fake.orders.values())
    assert len(counted()) == 230


def test_the_filter_by_time_is_exact_in_a_shop_that_is_not_on_utc(woo, connection):
    (order,) = many_orders(woo, 1)
    at = datetime.fromisoformat(order["date_modified_gmt"]).replace(tzinfo=UTC)

    def is_found(since):
        pager = Pager(Client(connection), "orders")
        return bool(pager.read(None, since, include=order["id"]).items)

    assert (is_found(at), is_found(at + timedelta(seconds=1))) == (True, False)


def test_no_order_is_missed_in_the_hour_that_the_shops_clocks_skip(shop, fake, woo, connection):
    Store.objects.update(timezone="UTC")
    hat = woo.product("Hat", "20.00")
    for minutes in range(0, 150, 30):
        at = datetime(2026, 3, 8, 1, 30, tzinfo=UTC) + timedelta(minutes=minutes)
        fake.clock_ahead = at - timezone.now()
        woo.order((hat, 1))
        sync(shop)
    assert counted() == numbers(*fake.orders.values())


def test_a_page_that_the_shop_cannot_finish_is_asked_for_in_halves(shop, fake, woo, connection):
    many_orders(woo, 2)
    fake.upset("GET orders", "lose_reply", "fatal_error", 504)
    sync(shop)
    assert Order.objects.count() == 2


@pytest.mark.parametrize(("status", "code"), [(403, "firewall_page"), (429, "throttled")])
def test_a_sync_that_is_stopped_says_why_and_loses_nothing(
    shop, fake, woo, connection, status, code
):
    orders = many_orders(woo, 2)
    fake.upset("GET orders", status)
    with pytest.raises(Refusal) as refusal:
        sync(shop)
    assert refusal.value.code == code
    sync(shop)
    assert counted() == numbers(*orders)
