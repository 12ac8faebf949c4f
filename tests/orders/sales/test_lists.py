"""A filter on a large list reads a stretch of it, says so, and loses no row."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orders.sales.models import Order
from tenants.database.statistics import refresh_statistics
from tenants.web import stretches
from tests.support.shop import Shop

FAILED = "?status__exact=failed"


@pytest.fixture
def visit(shop, monkeypatch):
    """Twelve orders, of which 1, 5 and 9 failed, and newer ones of another tenant."""
    monkeypatch.setattr(stretches, "FIRST_ROWS", 3)
    monkeypatch.setattr(stretches, "FURTHER_ROWS", 5)
    rows = [f"{n},c{n},2026-07-01,5,{'failed' if n % 4 == 1 else 'paid'}\n" for n in range(1, 13)]
    for each in (shop, Shop.create("other")):
        each.load("order_id,customer_id,placed_at,total,status\n" + "".join(rows))
    browser = shop.browser("viewer")
    return lambda query, what="order": browser.get(f"{shop.url}orders/{what}/{query}")


def numbers(page):
    return [order.number for order in page.context["cl"].result_list]


def test_a_filter_goes_back_a_stretch_at_a_time_and_finds_each_row_once(visit):
    first = visit(FAILED)
    assert numbers(first) == []
    assert "only the newest 3 orders" in first.text
    assert "Nothing more matches" not in first.text
    second = visit(first.context["cl"].older_url)
    assert numbers(second) == ["9", "5"]
    last = visit(second.context["cl"].older_url)
    assert numbers(last) == ["1"]
    assert "Look further back" not in last.text
    listing = last.context["cl"]
    assert listing.newest_url == FAILED
    assert "before=" in listing.get_query_string({"p": 2})
    assert listing.get_query_string({"status__exact": "paid"}) == "?status__exact=paid"
    assert "only the newest 3 customers" in visit("?consent__exact=no", "customer").text


def test_a_search_and_a_small_list_are_not_cut_short(visit, monkeypatch):
    older = visit(FAILED).context["cl"].older_url
    assert numbers(visit(f"{FAILED}&q=1")) == ["1"]
    assert numbers(visit(f"{older}&q=12&status__exact=paid")) == ["12"]
    assert len(numbers(visit(""))) == 12
    monkeypatch.setattr(stretches, "FIRST_ROWS", 12)
    page = visit(FAILED)
    assert numbers(page) == ["9", "5", "1"]
    assert "only the newest" not in page.text


def test_a_made_up_stretch_is_refused(visit):
    assert "use the link that the list gave" in visit(f"{FAILED}&before=x").text


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite reads the newest rows first")
def test_a_small_tenants_list_reads_none_of_its_neighbours_orders(shop):
    Shop.create("large").load("placed_at,total\n" + "2026-07-01,5\n" * 3000)
    shop.load("placed_at,total\n2026-07-01,5\n")
    refresh_statistics(Order)
    browser = shop.browser("viewer")
    with CaptureQueriesContext(connection) as queries:
        assert len(numbers(browser.get(f"{shop.url}orders/order/"))) == 1
    (listing,) = {query["sql"] for query in queries if 'FROM "orders_order"' in query["sql"]}
    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN ANALYZE {listing}")
        assert "Rows Removed by Filter: 3000" not in str(cursor.fetchall())


def test_the_api_finds_an_id_in_any_store_of_the_key(shop):
    for store in "AB":
        shop.load(
            "order_id,customer_id,placed_at,total\n7,c,2026-07-01,5\n8,d,2026-07-01,5\n",
            store=store,
        )
    for stores, expected in (((), ["A", "B"]), (["B"], ["B"])):
        api = shop.api(stores=stores)
        for found in (api.get("orders/", order_id="7"), api.get("customers/", ref="c")):
            assert [record["store"] for record in found.json()["results"]] == expected
