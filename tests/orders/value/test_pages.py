"""The figures of customer value as a person meets them: pages, records and downloads."""

import csv
import re
from collections import defaultdict
from datetime import date, timedelta
from html import unescape
from io import StringIO
from math import ceil
from statistics import median

import pytest

from orders.forecast.models import Forecast
from orders.forecast.services import forecast_for
from tenants.audit.models import AuditEntry
from tests.orders.forecast.helpers import LAST_DAY, a_year, like_clockwork
from tests.orders.value.test_acquisition import meta
from tests.support.ads import load_ads
from tests.support.shop import work

pytestmark = pytest.mark.servers

ORDERS = """order_id,customer_id,placed_at,total
1,a,2026-01-05,10.00
2,a,2026-01-09,30.00
3,b,2026-02-01,50.00
4,a,2026-02-08,10.00
5,,2026-02-28,30.00
"""
RISK_PAGES = ("", "value/", "at-risk/", "forecast/")


def rows_of(response):
    return list(csv.reader(StringIO(response.getvalue().decode())))


def test_each_headline_stands_beside_the_period_before_and_downloads(shop):
    shop.load(ORDERS)
    for first, last, spend in (("2026-01-01", "2026-01-31", 50), ("2026-02-01", "2026-02-28", 25)):
        load_ads(shop, meta((first, last, spend)))
    viewer = shop.browser("viewer")
    assert "Compare the last month instead" in viewer.get(f"{shop.url}figures/").text
    page = viewer.get(f"{shop.url}figures/?months=1")
    headlines = page.context["value"].headlines
    assert {name: (h.shown, h.words, h.shown_before) for name, h in headlines.items()} == {
        "average_order_value": ("30.00 USD", "Up 50.0%", "20.00 USD"),
        "time_between_orders": ("30 days", "Up 650.0%", "4 days"),
        "cohort_revenue": ("50.00 USD", "Up 25.0%", "40.00 USD"),
        "revenue_at_risk": ("", "", ""),
        "acquisition_cost": ("25.00 USD", "Down 50.0%", "50.00 USD"),
    }
    urls = map(unescape, re.findall(r'href="([^"]+/download/[^"]+)"', page.text))
    value, gaps, cohorts, ads = ([",".join(row) for row in rows_of(viewer.get(u))] for u in urls)
    assert value[1:] == [
        "current,2026-02-01,2026-02-28,3,90.00,30.00,USD",
        "previous,2026-01-01,2026-01-31,2,40.00,20.00,USD",
        "2026-02,2026-02-01,2026-02-28,3,90.00,30.00,USD",
    ]
    assert gaps[2] == "previous,2026-01-01,2026-01-31,1,4.0,4,1,4.0,1,0,0,0,0,0,0,0"
    assert cohorts[2:] == ["previous,1,0,,40.00,USD", "2026-02,1,0,50.00,50.00,USD"]
    assert ads[3] == "2026-02,1,25.00,25.00,50.00,USD,2026-02,"
    same = shop.api("viewer").get("metrics/download/", store="A", months=1, figure="cohort_revenue")
    assert [",".join(row) for row in rows_of(same)] == cohorts


def test_every_count_on_the_page_opens_onto_as_many_records(shop):
    shop.load(ORDERS)
    viewer = shop.browser("viewer")
    page = viewer.get(f"{shop.url}figures/value/").text
    counts = re.findall(
        r'<a href="([^"]+/figures/\w+/[^"]+)">(?:Median of )?(\d+)[ a-z]*</a>', page
    )
    assert len(counts) == 13
    for url, count in counts:
        assert len(viewer.get(unescape(url)).context["rows"]) == int(count), url


def test_a_store_with_little_or_no_history_says_so(shop):
    viewer, api = shop.browser("viewer"), shop.api("viewer")
    assert "has no orders yet" in viewer.get(f"{shop.url}figures/value/").text
    shop.load(ORDERS)
    for query in ("", "as_of=2025-01-01"):
        assert "Too little history" in viewer.get(f"{shop.url}figures/value/?{query}").text
    for route in ("revenue-at-risk/?", "customers-at-risk/?", "download/?figure=revenue_at_risk&"):
        refused = api.client.get(f"/api/v1/metrics/{route}store=A")
        assert (refused.status_code, refused.json()["code"]) == (409, "too_little_history")


def plain_at_risk(orders, forecast):
    """By customer, for those who are overdue. Only their chances are taken from the forecast."""
    as_of, days, spent = forecast.as_of, defaultdict(set), defaultdict(float)
    for row in csv.DictReader(StringIO(orders)):
        if (day := date.fromisoformat(row["placed_at"])) <= as_of:
            days[row["customer_id"]].add(day)
            spent[row["customer_id"]] += 100 * float(row["total"]) * (as_of - day < timedelta(365))
    second = median((sorted(own)[1] - min(own)).days for own in days.values() if len(own) > 1)
    amounts = {}
    for ref, chance in forecast.rows.values_list("customer__external_id", "chance_to_buy"):
        own = days[ref]
        gap = (max(own) - min(own)).days / (len(own) - 1) if len(own) > 1 else second
        if (as_of - max(own)).days > ceil(gap):
            amounts[ref] = spent[ref] * (1 - chance)
    return pytest.approx(amounts, abs=0.5001)


@pytest.mark.slow
def test_revenue_at_risk_and_its_customers_agree_with_plain_python(shop):
    shop.load(orders := a_year())
    viewer, api = shop.browser("viewer"), shop.api("viewer")
    assert "Not yet worked out" in viewer.get(f"{shop.url}figures/?months=3").text
    assert not Forecast.objects.exists()
    found = api.get("metrics/revenue-at-risk/", store="A", months=3).json()
    assert found["previous"]["as_of"] < found["current"]["as_of"] == str(LAST_DAY)
    for figure in (found["previous"], found["current"]):
        page = api.get("metrics/customers-at-risk/", store="A", as_of=figure["as_of"], page_size=20)
        rows = page.json()["results"]
        while following := page.json()["next"]:
            page = api.client.get(following)
            rows += page.json()["results"]
        amounts = [row["at_risk_minor"] for row in rows]
        assert (len(rows), sum(amounts)) == (figure["overdue"], figure["at_risk_minor"])
        assert amounts == sorted(amounts, reverse=True)
        forecast = forecast_for(shop.store(), date.fromisoformat(figure["as_of"]))
        assert {r["ref"]: r["at_risk_minor"] for r in rows} == plain_at_risk(orders, forecast)
    headline = viewer.get(f"{shop.url}figures/?months=3").context["value"].headlines
    assert headline["revenue_at_risk"].before == found["previous"]["at_risk_minor"]
    listed = viewer.get(headline["revenue_at_risk"].records_url).context["rows"]
    assert [row.customer.ref for row in listed] == [row["ref"] for row in rows[:50]]

    asked = {"store": "A", "figure": "customers_at_risk"}
    assert api.get("metrics/download/", **asked).status_code == 403
    file = rows_of(shop.api("operator").get("metrics/download/", **asked))
    assert [row[:2] for row in file[1:]] == [
        [row["ref"], f"{row['at_risk_minor'] / 100:.2f}"] for row in rows
    ]
    assert AuditEntry.objects.filter(action="customers_at_risk.downloaded").count() == 1


@pytest.mark.slow
def test_until_the_worker_catches_up_only_pages_give_the_old_forecast_and_they_say_so(shop):
    shop.load(a_year())
    work()
    browser, api = shop.browser(), shop.api()
    pages = [f"{shop.url}figures/{page}?store=A" for page in (*RISK_PAGES, "forecast/customers/")]
    assert not any("is on its way" in browser.get(url).text for url in pages)
    (first, *_) = api.get("metrics/customers-at-risk/", store="A").json()["results"]

    shop.load(f"order_id,customer_id,placed_at,total\nback,{first['ref']},{LAST_DAY},5.00")

    assert all("is on its way" in browser.get(url).text for url in pages)
    counted = api.post("segments/counts/", {"store": "A", "rules": {"all": []}}).json()
    assert counted["worth"]["expected_spend_minor"] is None
    file = rows_of(api.get("metrics/download/", store="A", figure="customers_at_risk"))
    assert first["ref"] not in [row[0] for row in file]


@pytest.mark.slow
def test_every_page_with_a_risk_says_if_the_forecast_lost_to_the_plain_rule(shop):
    shop.load(like_clockwork())
    work()
    browser = shop.browser()
    for page in (*(f"figures/{page}?store=A" for page in RISK_PAGES), "orders/customer/"):
        assert "did no better than" in browser.get(shop.url + page).text, page


@pytest.mark.slow
def test_the_worker_prepares_the_risk_of_both_periods(shop):
    shop.load(a_year() + f"\nlate,c1,{LAST_DAY + timedelta(365)},1.00,yes")
    work()
    risk = shop.browser().get(f"{shop.url}figures/").context["value"].risk
    assert (risk.current.as_of - risk.previous.as_of).days in (365, 366)
