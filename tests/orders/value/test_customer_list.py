"""Customers' orders, spend, last order and risk: on their pages, in the list and in the API."""

import re
from datetime import date
from typing import get_args

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orders.forecast.queries import latest_forecasts
from orders.forecast.services import forecast_for
from orders.sales.admin import CustomerAdmin
from orders.sales.models import Customer
from orders.value.customers import with_value
from orders.value.ranking import Sort
from tenants.accounts.models import Store
from tenants.web import stretches
from tests.orders.forecast.helpers import a_year
from tests.support.plain_shop import PlainShop
from tests.support.shop import work

HEADER = "order_id,customer_id,placed_at,unit_price\n"
BY_SPEND, BY_RISK = "o=4", "o=6"


def everyone(api, **query):
    page = api.get("customers/", **query).json()
    found = page["results"]
    while page["next"]:
        page = api.client.get(page["next"]).json()
        found += page["results"]
    return found


def listed(shop, browser, query):
    page = browser.get(f"{shop.url}orders/customer/?{query}")
    return [customer.ref for customer in page.context["cl"].result_list]


@pytest.mark.parametrize("seed", [0, 5])
def test_the_figures_and_each_order_of_them_agree_with_plain_python(db, seed):
    plain, end = PlainShop(seed), date(2026, 12, 1)
    expected = {
        person: {
            "order_count": facts["order_count"],
            "total_spent_minor": facts["total_spent_minor"],
            "last_order_on": max(map(str, plain.purchase_days(person, end)), default=None),
        }
        for person, facts in plain.facts(end).items()
    }
    by_ref = {ref: figures for person, figures in expected.items() for ref in person}
    api = plain.shop.api("viewer")
    found = everyone(api, store="A")
    assert {c["ref"]: {name: c[name] for name in by_ref[c["ref"]]} for c in found} == by_ref
    assert api.get(f"customers/{found[-1]['id']}/").json() == found[-1]
    buyers = [person[0] for person, figures in expected.items() if figures["order_count"]]
    for sort in (each for each in get_args(Sort) if "risk" not in each):
        name = sort.lstrip("-")
        ranked = sorted(buyers, key=lambda ref: (by_ref[ref][name], ref), reverse=sort != name)
        assert [c["ref"] for c in everyone(api, store="A", sort=sort, page_size=4)] == ranked


def test_a_sorted_list_merges_the_stores_in_reach_and_keeps_its_filters(shop, monkeypatch):
    monkeypatch.setattr(CustomerAdmin, "list_per_page", 2)
    monkeypatch.setattr(stretches, "FIRST_ROWS", 1)
    shop.load(f"{HEADER}1,a,2026-01-05,40\n2,b,2026-01-05,20\n3,b,2026-01-06,-15\n")
    shop.load(f"{HEADER}1,c,2026-01-05,30\n2,d,2026-01-05,10\n", store="B")
    shop.load("customer_id,consent\na,yes\nb,yes\nnever,no\n", "customers")
    viewer = shop.browser("viewer")
    assert [listed(shop, viewer, f"{BY_SPEND}&p={n}") for n in "123"] == [
        ["a", "c"],
        ["d", "b"],
        [],
    ]
    assert listed(shop, viewer, "o=-4.3") == ["b", "d"]
    assert listed(shop, viewer, f"{BY_SPEND}&consent__exact=yes") == ["a", "b"]
    assert listed(shop, viewer, f"{BY_SPEND}&consent__exact=no") == []
    monkeypatch.setattr("orders.value.ranking._MANY", 1)
    assert listed(shop, viewer, f"{BY_SPEND}&consent__exact=yes") == ["a", "b"]
    assert listed(shop, viewer, f"{BY_SPEND}&store__id__exact={shop.store('B').pk}") == ["c", "d"]
    assert listed(shop, viewer, f"{BY_SPEND}&q=never") == ["never"]
    assert listed(shop, shop.browser("viewer", ["B"]), BY_SPEND) == ["c", "d"]
    for api, refs in ((shop.api(), "acdb"), (shop.api(stores=["B"]), "cd")):
        found = everyone(api, sort="-total_spent_minor", page_size=1)
        assert "".join(customer["ref"] for customer in found) == refs


def test_spend_in_different_currencies_is_never_ranked_together(shop):
    Store.objects.filter(code="B").update(currency="JPY")
    shop.load(f"{HEADER}1,a,2026-01-05,40\n")
    page = shop.browser().get(f"{shop.url}orders/customer/?{BY_SPEND}")
    assert "Choose one to sort by total spend" in page.text
    assert shop.api().get("customers/", sort="total_spent_minor").status_code == 400
    assert len(everyone(shop.api(), sort="total_spent_minor", store="A")) == 1


@pytest.mark.parametrize(
    ("sort", "cursor"),
    [("name", ""), ("risk", "x_1"), ("last_order_on", "5_1"), ("order_count", f"1_{10**30}")],
)
def test_a_made_up_sort_or_cursor_is_refused(shop, sort, cursor):
    refused = shop.api().get("customers/", sort=sort, cursor=cursor)
    assert refused.status_code == 400
    assert ("cursor" if cursor else "sort") in refused.json()["detail"]


@pytest.mark.slow
def test_risk_is_shown_and_sorted_once_the_worker_has_made_a_forecast(shop):
    shop.load(a_year())
    customer, viewer = Customer.objects.first(), shop.browser("viewer")
    address = f"{shop.url}orders/customer/{customer.pk}/change/"
    assert "Not yet worked out" in viewer.get(address).text
    assert shop.api().get(f"customers/{customer.pk}/").json()["risk"] is None
    work()
    (forecast,) = latest_forecasts([shop.store()])
    chances = dict(forecast.rows.values_list("customer__external_id", "chance_to_buy"))
    assert f"{1 - chances[customer.ref]:.1%}" in viewer.get(address).text
    found = everyone(shop.api(), sort="-risk", page_size=50)
    assert [c["risk"] for c in found] == sorted((1 - n for n in chances.values()), reverse=True)
    assert {c["ref"]: c["risk"] for c in found} == {ref: 1 - n for ref, n in chances.items()}
    assert listed(shop, viewer, BY_RISK) == [c["ref"] for c in found[:50]]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL scans tables this small")
@pytest.mark.parametrize("sort", ["-order_count", "total_spent_minor", "last_order_on"])
def test_a_sorted_page_is_read_along_an_index(shop, sort):
    shop.load(f"{HEADER}1,a,2026-01-05,40\n2,b,2026-01-05,20\n")
    api = shop.api()
    following = api.get("customers/", sort=sort, page_size=1).json()["next"]
    with CaptureQueriesContext(connection) as queries:
        api.client.get(following)
    heads = [query["sql"] for query in queries if 'FROM "orders_purchasesummary"' in query["sql"]]
    assert len(heads) == 4
    with connection.cursor() as cursor:
        for sql in heads:
            plan = str(cursor.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall())
            assert "SCAN" not in plan
            assert "TEMP B-TREE" not in plan


@pytest.mark.skipif(connection.vendor != "postgresql", reason="It is about row-level security")
def test_a_customers_forecast_is_looked_up_in_an_index(shop):
    shop.load(f"{HEADER}1,a,2026-01-05,40\n")
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")
    plan = with_value(Customer.objects.all(), [forecast_for(shop.store())]).explain()
    assert len(re.findall(r"Index Cond: .*customer_id = CASE", plan)) == 3
