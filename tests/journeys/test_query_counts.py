"""Fixes what pages ask of the database. `test_every_page` shows that it does not grow with rows."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import resolve

from orders.sales.models import Customer, Order
from orders.segments.models import Snapshot
from tenants.base import tenant_cache
from tenants.web.middleware import TenantUrlconf
from tests.support.routes import fill, routes

pytestmark = [pytest.mark.slow, pytest.mark.servers]

LARGE_TABLE = re.compile(
    r'FROM "(orders_(customer|order|orderline|product|purchasesummary|snapshotmember)'
    r'|agents_(receipt|recipient)|tenants_auditentry)"'
)
NAMING_STORES = int(connection.vendor == "postgresql")  # see `SalesAdmin.get_queryset`
# Beyond those of a plain list, which has the sign-in, the menu, the banners and its own rows.
PAGES = {
    "figures/": 20,
    "figures/value/": 17,
    "figures/orders/?store=A&month=2026-07": 5,
    "figures/customers/?store=A&group=observed&as_of=2026-09-01": 3,
    "orders/customer/": 3 + NAMING_STORES,
    "orders/customer/?o=4": 5 + NAMING_STORES,
    "orders/customer/{customer}/change/": 11 + NAMING_STORES,
    "orders/order/": 1 + NAMING_STORES,
    "orders/order/{order}/change/": 16 + NAMING_STORES,
    "orders/product/": 2 + NAMING_STORES,
    "orders/segment/": 1,
    "orders/segment/new/": 3,
    "orders/segment/{segment}/change/": 2,
    "orders/snapshot/{snapshot}/change/": 4,
    "orders/snapshotmember/?snapshot={snapshot}": 0,
}
ROUTES = {
    "metrics/repeat-rate/?store=A": 4,
    "metrics/net-revenue/?store=A": 5,
    "metrics/new-and-returning/?store=A": 5,
    "metrics/cohorts/?store=A": 5,
    "metrics/orders/?store=A&month=2026-07": 5,
    "metrics/customers/?store=A&group=observed&as_of=2026-09-01": 4,
    "customers/": 3,
    "customers/?sort=-order_count": 5,
    "orders/": 1,
    "snapshots/{snapshot}/members/": 2,
}
MOST_FOR_ANY_LIST = 4


def queries(client, url):
    tenant_cache.clear_all()
    with CaptureQueriesContext(connection) as made:
        assert client.get(url).status_code == 200, url
    return [query["sql"] for query in made]


def answers_get(route):
    """An API route may be named a list, and only create."""
    return "get" in getattr(resolve(route.url(), TenantUrlconf("acme")).func, "actions", ["get"])


def sites(shop):
    """Each site's client, its address, and how many queries its plain list makes."""
    for client, under, plain in (
        (shop.browser(), shop.url, "orders/snapshot/"),
        (shop.api().client, "/api/v1/", "segments/"),
    ):
        client.get(under + plain)  # The first use of a key or a session is noted.
        yield client, under, len(queries(client, under + plain))


def test_each_page_makes_a_fixed_number_of_queries(shop):
    fill(shop)
    fill(shop, batch="2")
    snapshot = Snapshot.objects.latest("created_at")
    ids = {
        "customer": Customer.objects.earliest("pk").pk,
        "order": Order.objects.earliest("pk").pk,
        "snapshot": snapshot.pk,
        "segment": snapshot.segment_id,
    }
    found = [
        {path: len(queries(client, under + path.format(**ids))) - plain for path in expected}
        for (client, under, plain), expected in zip(sites(shop), (PAGES, ROUTES), strict=True)
    ]
    assert found == [PAGES, ROUTES]


def test_no_list_counts_a_large_table_or_reads_one_without_a_limit(shop):
    fill(shop)
    lists = 0
    for client, under, plain in sites(shop):
        for route in routes("acme", under):
            is_list = (route.name or "").endswith(("_changelist", "-list")) and not route.takes_id
            if is_list and answers_get(route):
                made = queries(client, route.url())
                assert len(made) - plain <= MOST_FOR_ANY_LIST, route
                lists += 1
                for sql in filter(LARGE_TABLE.search, made):
                    assert "COUNT(" not in sql, route
                    assert re.search(r'LIMIT \d+|id" IN \(\d', sql), route
    assert lists > 30


def test_a_status_query_reads_the_key_and_one_row(shop, lapsed, django_assert_num_queries):
    execution, api = shop.execute(lapsed), shop.api()
    with django_assert_num_queries(2):
        status = api.get(f"executions/{execution.pk}/").json()
    assert [status] == api.get("executions/").json()["results"]
