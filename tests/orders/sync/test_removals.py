"""Orders that a shop marks as tests, trashes or deletes, read through a toy source."""

from typing import ClassVar

import pytest
from django.utils import timezone

from orders.connectors.models import ConnectionRole
from orders.connectors.registry import REMOTE_CONNECTORS
from orders.connectors.services import connect_store
from orders.connectors.source import Page, Record, Source
from orders.models import Order, PurchaseSummary
from orders.returns.queries import facts_of
from orders.sales.amounts import MOVED_MONEY
from orders.sales.offers import codes_used
from orders.sync.services import sync_now
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.sync.toys import DeskConnector


class TillSource(Source):
    feeds: ClassVar = {"orders": "orders"}
    orders_a_look_up = 2
    records: dict[str, Record]

    def start(self):
        pass

    def page(self, feed, since, cursor):
        return Page([r for r in self.records.values() if not since or r.updated_at >= since])

    def look_up_orders(self, orders):
        known = self.records
        return {o: known[o.id].left_out if o.id in known else "deleted" for o in orders}


class TillConnector(DeskConnector):
    kind = "till"
    roles = (ConnectionRole.SHOP,)
    source = TillSource


class Till:
    def __init__(self, shop):
        self.shop, self.records = shop, TillSource.records

    def put(self, number, left_out="", total="10.00", **more):
        now = timezone.now()
        row = {"order_id": number, "placed_at": "2026-03-01T12:00:00Z"}
        if left_out != "trashed":
            row |= {"customer_id": "C1", "total": total, "updated_at": now.isoformat()} | more
        self.records[number] = Record(number, now, [row], left_out)

    def counted(self):
        """Syncs, and returns the orders that are in the figures."""
        sync_now(actor=COMMAND_LINE, store=self.shop.store())
        numbers = set(Order.objects.filter(MOVED_MONEY).values_list("number", flat=True))
        assert numbers == {order.number for order in Order.objects.filter(is_purchase=True)}
        assert len(numbers) == sum(each.purchases for each in PurchaseSummary.objects.all())
        return numbers


@pytest.fixture
def till(shop, monkeypatch):
    monkeypatch.setattr(TillSource, "records", {}, raising=False)
    monkeypatch.setitem(REMOTE_CONNECTORS, "till", TillConnector)
    connect_store(actor=COMMAND_LINE, store=shop.store(), kind="till", values={"key": "k"})
    return Till(shop)


def test_a_trashed_order_leaves_the_figures_until_it_is_restored(till):
    till.put("1"), till.put("2"), till.put("3", "test"), till.put("4", "trashed")
    assert till.counted() == {"1", "2"}
    till.put("2", "trashed"), till.put("3", "test", total="12.00")
    assert till.counted() == {"1"}
    assert list(Order.objects.order_by("number").values_list("left_out", "total_minor")) == [
        ("", 1000),
        ("trashed", 1000),
        ("test", 1200),
    ]
    till.put("2")
    assert till.counted() == {"1", "2"}


def test_every_order_is_looked_up_in_rotation(till):
    numbers = {str(number) for number in range(15)}
    for number in sorted(numbers):
        till.put(number)
    assert till.counted() == numbers
    saved = dict(till.records)
    till.records.clear()
    assert till.counted() < numbers
    assert till.counted() == set()
    till.records.update(saved)
    till.counted()
    assert till.counted() == numbers


def test_a_file_cannot_bring_one_back_and_its_own_orders_are_left_alone(shop, till):
    till.put("1"), till.put("2", "trashed"), till.put("3", "trashed")
    till.counted()
    del till.records["1"]
    assert till.counted() == set()
    report = shop.load(
        "order_id,placed_at,customer_id,total,refunded\n1,2026-03-01 12:00,C1,10.00,1.00\n"
        "2,2026-03-01 12:00,C1,10.00,0\n3,2025-01-05 12:00,C1,10.00,0\n"
        "4,2026-03-01 12:00,C1,10.00,0\n",
    )
    assert report.reasons == {}
    assert not Order.objects.get(number="1", refunded_minor=100).is_purchase
    assert till.counted() == {"3", "4"}


def test_a_left_out_order_uses_no_code_and_shows_no_tax_rate(shop, till):
    goods = {"sku": "A", "quantity": 1, "unit_price": "9.00", "tax": "1.00"}
    for number, left_out in (("1", ""), ("2", ""), ("3", "test"), ("4", "")):
        till.put(number, left_out, discount_code=f"CODE{number}", **goods)
    till.counted()
    del till.records["4"]
    till.counted()
    assert codes_used(shop.store()) == {"CODE1", "CODE2"}
    assert len(facts_of(Order.objects.get(number="1"), ()).taxed_nearby) == 1
