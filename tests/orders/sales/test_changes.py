"""A program that copies orders by `updated_since` misses no change."""

import pytest
from django.utils import timezone

from orders.sales.models import Customer, Order
from orders.sales.order_book import leave_out
from portal.privacy.erasure import erase_shopper
from portal.privacy.shoppers import shopper_of
from tenants.accounts.actors import COMMAND_LINE
from tenants.database.locks import Lock, locked
from tests.support.shop import work

HEADER = "order_id,customer_id,placed_at,total,status,tracking_number\n"
SALES = HEADER + "".join(f"{n},c{n},2026-07-01,5,paid,\n" for n in range(1, 7))


@pytest.fixture
def api(shop):
    shop.load(SALES)
    return shop.api()


def numbers(api, route="orders/", **query):
    return [order["order_id"] for order in api.get(route, **query).json()["results"]]


def test_each_kind_of_change_is_reported_and_nothing_else(shop, api):
    def changes(act):
        """Also checks that nothing which the API shows has changed without a report."""
        before, since = api.get("orders/").json()["results"], timezone.now().isoformat()
        act()
        work()
        changed = numbers(api, updated_since=since)
        after = api.get("orders/").json()["results"]
        assert [o["order_id"] for o in after if o not in before] == sorted(changed)
        return sorted(changed), numbers(api, "orders/removed/", updated_since=since)

    def removed_in_the_shop():
        with locked(Lock.SALES):
            leave_out(shop.store().pk, {Order.objects.get(number="4").pk: "deleted"})

    def erase():
        shopper = shopper_of(Customer.objects.get(external_id="c5"))
        erase_shopper(actor=COMMAND_LINE, shopper=shopper)

    loaded = []
    later = f"{HEADER}1,c1,2026-07-01,5,refunded,\n7,c7,2026-07-02,5,paid,\n"
    assert changes(lambda: shop.load(SALES, name="again.csv")) == ([], [])
    assert changes(lambda: loaded.append(shop.load(later))) == (["1", "7"], [])
    assert changes(lambda: api.post(f"imports/{loaded[0].pk}/revert/")) == (["1"], ["7"])
    assert changes(lambda: shop.load(f"{HEADER}2,c2,2026-07-01,5,paid,1Z999\n")) == (["2"], [])
    refund = "order_id,type,placed_at,total\n{},refund,2026-07-03,-2\n".format
    assert changes(lambda: shop.load(refund(3))) == (["3"], [])
    assert changes(lambda: shop.load(refund(8))) == (["8"], [])
    assert changes(lambda: shop.load(f"{HEADER}8,c8,2026-07-01,5,paid,\n")) == (["8"], ["8"])
    assert changes(removed_in_the_shop) == (["4"], [])
    assert changes(erase) == (["5"], [])

    shop.load("order_id,email,placed_at,total\n9,ida@example.test,2026-07-01,5\n")
    ida = "customer_id,email,city\nc9,ida@example.test,{}\n".format
    assert changes(lambda: loaded.append(shop.load(ida("Oslo"), "customers"))) == (["9"], [])
    assert changes(lambda: loaded.append(shop.load(ida("Bergen"), "customers"))) == ([], [])
    assert changes(lambda: api.post(f"imports/{loaded[2].pk}/revert/")) == ([], [])
    assert changes(lambda: api.post(f"imports/{loaded[1].pk}/revert/")) == (["9"], [])


def test_an_order_that_changes_between_pages_comes_again_and_hides_no_other(shop, api):
    page = api.get("orders/", updated_since="2000-01-01", page_size=2).json()
    shop.load(f"{HEADER}1,c1,2026-07-01,5,refunded,\n4,c4,2026-07-01,5,refunded,\n")
    seen = page["results"]
    while page["next"]:
        page = api.client.get(page["next"]).json()
        seen += page["results"]
    assert "".join(order["order_id"] for order in seen) == "1235614"
    assert numbers(api, updated_since=seen[-1]["updated_at"]) == ["1", "4"]


def test_orders_filter_by_customer_and_bad_filters_are_refused(shop, api):
    customer = Customer.objects.get(external_id="c2").pk
    assert numbers(api, customer=customer) == ["2"]
    assert numbers(api, customer=customer, updated_since="2000-01-01T00:00Z") == ["2"]
    assert numbers(shop.api(stores=["B"]), customer=customer) == []
    assert numbers(api, "orders/removed/") == []
    for query in (
        {"customer": "c2"},
        {"updated_since": "0"},
        {"updated_since": "0001-01-01T00:00+05:00"},
        {"updated_since": "2026-01-01", "cursor": "9" * 30},
        {"updated_since": "2026-01-01", "search": "1"},
    ):
        assert api.get("orders/", **query).status_code == 400, query
