import csv
import html
import io
import re
from urllib.parse import urljoin

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.orders.imports.helpers import table
from tests.support.shop import work

HEAD = "order_id,customer_id,placed_at,sku,product,category,quantity,unit_price"
ASKED = {"store": "A", "as_of": "2026-07-01"}


@pytest.fixture
def sold(shop):
    """Of 40 who began with tea, 30 came back for a mug. Both who began with a rare vase did."""
    rows = [f"T{n},C{n},2026-01-05,TEA,Green tea,Food > Tea,2,5.00" for n in range(40)]
    rows += [f"M{n},C{n},2026-02-01,MUG,=Mug <b>,Home,1,8.00" for n in range(30)]
    rows += [f"V{n},W{n},2026-01-05,VASE,Vase,Home,10,90.00" for n in range(2)]
    rows += [f"X{n},W{n},2026-01-09,VASE,Vase,Home,1,90.00" for n in range(2)]
    rows += ["R1,C39,2026-01-20,TEA,Green tea,Food > Tea,-2,5.00"]
    shop.load(table(HEAD, *rows))
    shop.load(table("customer_id,tags", 'W0,"VIP, Wholesale"', "W1,staff"), "customers")
    return shop


def products(shop, **query):
    found = shop.api("viewer").get("metrics/products/", **ASKED | query).json()
    return {row["key"]: row for row in found["results"]}


def test_order_lines_give_each_products_figures_with_no_catalogue(sold):
    found = products(sold)
    assert [(key, row["revenue_minor"], row["buyers"]) for key, row in found.items()] == [
        ("sku:VASE", 198000, 2),
        ("sku:TEA", 39000, 40),
        ("sku:MUG", 24000, 30),
    ]
    tea = found["sku:TEA"]
    assert (tea["refund_share"], tea["categories"]) == (0.025, ["Food", "Tea"])
    assert tea["repeat_rate"]["ci95"] == pytest.approx([0.598, 0.858], abs=0.001)
    then = sold.api().get("metrics/products/bought-next/", **ASKED, product="sku:TEA").json()
    assert [(row["key"], row["customers"]["numerator"]) for row in then["results"]] == [
        ("sku:MUG", 30)
    ]


def test_two_out_of_two_does_not_top_the_repeat_rates(sold):
    ranked = products(sold, sort="repeat_rate").values()
    assert [(row["repeat_rate"]["rate"], row["is_ranked"]) for row in ranked] == [
        (0.75, True),
        (1, False),
        (None, False),
    ]


def test_the_ranking_offers_to_leave_out_the_start_of_the_history(sold):
    browser, asked = sold.browser(), ASKED | {"sort": "repeat_rate", "window_days": 30}
    assert "since=2026-02-04" in browser.get(f"{sold.url}products/", asked).text
    later = browser.get(f"{sold.url}products/", asked | {"since": "2026-02-04"})
    assert later.context["sales"].later_start is None


def test_a_products_page_starts_a_segment_of_those_who_began_with_it(sold):
    browser = sold.browser("operator")
    page = browser.get(f"{sold.url}products/product/", ASKED | {"product": "sku:TEA"})
    builder = browser.get(page.context["links"][0].url).context["form"]
    body = {"store": "A", "rules": builder.initial["rules"], "require_consent": False}
    counts = sold.api().post("segments/counts/", body).json()
    assert (counts["total_eligible"], counts["worth"]["spent_minor"]) == (40, 39000 + 24000)


def test_a_worker_prepares_the_list_after_an_import(sold):
    work()
    with CaptureQueriesContext(connection) as made:
        assert len(products(sold, as_of="2026-02-01")) == 3
    assert not [query for query in made if "orders_orderline" in query["sql"]]


def test_the_list_can_be_narrowed_and_wholesale_and_staff_left_out(sold):
    assert products(sold, without_tags="wholesale")["sku:VASE"]["revenue_minor"] == 99000
    assert list(products(sold, without_tags="wholesale, STAFF")) == ["sku:TEA", "sku:MUG"]
    for query, (repeated, observed) in (
        ({}, (32, 42)),
        ({"without_tags": "staff"}, (31, 41)),
        ({"since": "2026-01-06"}, (0, 0)),
    ):
        rate = sold.api().get("metrics/products/", **ASKED | query).json()["overall_repeat_rate"]
        assert (rate["numerator"], rate["denominator"]) == (repeated, observed)
    assert list(products(sold, category="home")) == ["sku:VASE", "sku:MUG"]
    assert list(products(sold, search="GREEN")) == ["sku:TEA"]
    assert list(products(sold, since="2026-02-01")) == ["sku:MUG"]
    sold.load(table("customer_id,tags", "W0,VIP"), "customers")
    assert products(sold, without_tags="wholesale")["sku:VASE"]["revenue_minor"] == 198000


@pytest.mark.parametrize(
    ("query", "is_open"),
    [("", False), ("search=tea&window_days=90", False), ("category=Home", True), ("as_of=x", True)],
)
def test_the_page_hides_no_filter_that_is_in_use(shop, query, is_open):
    page = shop.browser().get(f"{shop.url}products/?{query}").text
    assert ('<details class="cf-wide" open>' in page) == is_open


def test_the_api_pages_through_the_list(sold):
    api = sold.api()
    first = api.get("metrics/products/", **ASKED, page_size=2).json()
    second = api.client.get(first["next"]).json()
    assert ([row["key"] for row in second["results"]], second["next"]) == (["sku:MUG"], None)


def test_the_download_has_decimal_amounts_and_no_formula(sold):
    file = sold.api().get("metrics/products/export/", **ASKED).getvalue().decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(file)))
    assert [(row["product"], row["revenue"], row["repeat_rate"]) for row in rows] == [
        ("Vase", "1980.00", "1.0000"),
        ("Green tea", "390.00", "0.7500"),
        ("'=Mug <b>", "240.00", ""),
    ]


@pytest.mark.parametrize(
    ("route", "query", "status"),
    [
        ("", {"sort": "name"}, 400),
        ("", {"window_days": 0}, 400),
        ("", {"since": "2026-07-02"}, 400),
        ("", {"cursor": "-1"}, 400),
        ("orders/", {"product": "sku:NONE"}, 404),
        ("customers/", {"product": "sku:TEA", "group": "buyers", "then": "sku:MUG"}, 400),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(shop, route, query, status):
    shop.load(table(HEAD, "1,C1,2026-01-05,TEA,,,1,5.00", "1,C1,2026-01-05,MUG,,,1,5.00"))
    assert shop.api().get(f"metrics/products/{route}", **ASKED | query).status_code == status


@pytest.mark.slow
def test_every_figure_on_the_pages_opens_onto_as_many_records(sold):
    browser = sold.browser("viewer")
    start = f"{sold.url}products/product/?store=A&as_of=2026-07-01&product=sku:TEA"
    opened = 0
    for address in (start, start.replace("product/", "").partition("&product")[0]):
        page = browser.get(address).text
        assert "=Mug &lt;b&gt;" in page
        for link, text in re.findall(r'href="([^"]*products/[^"]*\?[^"]*)">([^<]*)', page):
            behind = browser.get(urljoin(address, html.unescape(link)))
            assert behind.status_code == 200, link
            if "/customers/" in link:
                assert len(behind.context["rows"]) == int(text.split()[0]), link
                opened += 1
    assert opened > 8


def test_an_empty_catalogue_and_an_empty_store_each_say_where_to_go(shop):
    browser = shop.browser()
    catalogue = browser.get(f"{shop.url}orders/product/")
    assert catalogue.context["links"][0].url == f"{shop.url}products/"
    assert "Import an order export" in browser.get(f"{shop.url}products/").text
