import re
from datetime import UTC, date, datetime
from html import unescape

import pytest
from statsmodels.stats.proportion import proportion_confint

from orders.imports.revert import revert_import
from orders.metrics.periods import period_of
from orders.metrics.queries import wilson_interval
from orders.metrics.revenue import net_revenue
from orders.sales import links
from orders.sales.models import Customer
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.models import Store
from tests.support.shop import FIXTURES, TAG, coupon, work

HEADER = "order_id,customer_id,placed_at,total,status,currency\n"
ORDERS = f"""{HEADER}1,a,2026-01-05,10.00,paid,USD
2,b,2026-01-20,20.00,paid,USD
3,a,2026-02-01,5.00,paid,EUR
4,,2026-02-10,7.00,paid,USD
5,b,2026-03-03,9.00,paid,USD
"""


def months(shop, figure, **query):
    return shop.api("viewer").get(f"metrics/{figure}/", store="A", **query).json()["months"]


@pytest.mark.parametrize(("successes", "trials"), [(0, 7), (2, 5), (7, 7), (779, 4086)])
def test_the_interval_agrees_with_statsmodels(successes, trials):
    expected = proportion_confint(successes, trials, method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(expected, abs=1e-12)


def test_revenue_keeps_currencies_apart_and_ends_where_the_data_does(shop):
    shop.load(ORDERS)
    rows = months(shop, "net-revenue", months=2)
    assert [(r["month"], r["currency"], r["net_minor"], r["complete"]) for r in rows] == [
        ("2026-02", "USD", 700, True),
        ("2026-03", "USD", 900, False),
        ("2026-02", "EUR", 500, True),
        ("2026-03", "EUR", 0, False),
    ]
    behind = shop.api("viewer").get("metrics/orders/", store="A", month="2026-02", currency="EUR")
    assert [(o["order_id"], o["net_minor"]) for o in behind.json()["results"]] == [("3", 500)]


def test_a_month_is_unfinished_until_its_last_day_is_over(shop, time_machine):
    time_machine.move_to(datetime(2026, 3, 31, 9, tzinfo=UTC))
    shop.load(f"{ORDERS}6,a,2026-03-31 08:00,1.00,paid,USD\n")
    assert months(shop, "cohorts")[0]["later"][-1]["customers"] is None
    time_machine.move_to(datetime(2026, 4, 1, 9, tzinfo=UTC))
    assert months(shop, "cohorts")[0]["later"][-1]["customers"] == 2


def test_an_unfinished_month_of_a_cohort_is_null_and_drawn_empty(shop):
    shop.load(ORDERS)
    january = months(shop, "cohorts")[0]
    assert [(cell["customers"], cell["rate"]) for cell in january["later"]] == [
        (1, 0.5),
        (None,) * 2,
    ]
    page = shop.browser("viewer").get(f"{shop.url}figures/").text
    row = re.search(r'<th scope="row">Jan 2026</th>\s*<td>.*?</tr>', page, re.S)[0]
    assert re.findall(r">([\d.]+%)<|(cf-unfinished)", row) == [("50.0%", ""), ("", "cf-unfinished")]


def test_remembered_figures_follow_every_change(shop):
    def now():
        revenue = sum(row.net_minor for row in net_revenue(period_of(shop.store())))
        return revenue, months(shop, "new-and-returning")[0]["new"]

    shop.load(ORDERS)
    assert now() == (5100, 2)
    later = shop.load(f"{HEADER}4,,2026-02-10,7.00,refunded,USD\n")
    assert now() == (4400, 2)
    revert_import(actor=COMMAND_LINE, source=later, in_worker=False)
    assert now() == (5100, 2)
    links.add_links([tuple(Customer.objects.order_by("pk").values_list("pk", flat=True))])
    assert now() == (5100, 1)


def test_every_figure_on_the_dashboard_opens_onto_as_many_records(shop):
    shop.load(ORDERS)
    viewer = shop.browser("viewer")
    page = viewer.get(f"{shop.url}figures/").text
    counts = re.findall(r'<a href="([^"]+/figures/\w+/[^"]+)">(\d+)[ a-z]*</a>', page)
    assert len(counts) == 19
    for url, count in counts:
        assert len(viewer.get(unescape(url)).context["rows"]) == int(count), url


def test_the_records_behind_a_figure_come_a_page_at_a_time(shop):
    shop.load(HEADER + "".join(f"{n},c{n},2026-01-0{9 - n % 3},1.00,paid,USD\n" for n in range(51)))
    viewer, api = shop.browser("viewer"), shop.api("viewer")
    for records, query in (("orders", {}), ("customers", {"group": "new"})):
        url, query = f"{shop.url}figures/{records}/", {"store": "A", "month": "2026-01", **query}
        first = viewer.get(url, query).context
        second = viewer.get(url + first["links"][0].url).context
        assert len({row.pk for row in [*first["rows"], *second["rows"]]}) == 51
        assert (len(second["rows"]), second["links"]) == (1, [])
        following = api.get(f"metrics/{records}/", page_size=50, **query).json()["next"]
        assert len(api.client.get(following).json()["results"]) == 1


def test_freshness_says_how_old_the_data_is(shop):
    ask = shop.api("viewer").get
    assert ask("metrics/freshness/", store="A").json()["age_days"] is None
    shop.load(ORDERS)
    found = ask("metrics/freshness/", store="A").json()
    age = (shop.store().today() - date(2026, 3, 3)).days
    assert (found["data_runs_to"], found["age_days"], found["is_old"]) == ("2026-03-03", age, True)


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        ("cohorts/?months=0", "months"),
        ("net-revenue/?months=61", "months"),
        ("orders/?month=2026-13", "month"),
        ("orders/?month=2026-01&currency=%00", "currency"),
        ("customers/?group=new", "month"),
        ("customers/?group=observed&cursor=5-0", "cursor"),
        ("customers/?group=repeated&month=2026-01", "month"),
        ("customers/?group=new&month=2026-01&cohort=2026-01", "cohort"),
        ("customers/?group=repeated&window_days=99999999999", "window"),
    ],
)
def test_a_bad_request_for_a_figure_names_its_cause(shop, route, cause):
    response = shop.api().client.get(f"/api/v1/metrics/{route}&store=A")
    assert (response.status_code, response.json()["code"]) == (400, "invalid_request")
    assert cause in response.json()["detail"]


def test_the_timeline_has_orders_consent_and_actions_but_no_code(shop, lapsed):
    shop.execute(lapsed, coupon())
    shop.execute(lapsed, TAG)
    customer = Customer.objects.get(external_id="p01")
    route = f"customers/{customer.pk}/timeline/"
    events = shop.api("viewer").get(route).json()["events"]
    assert [event["kind"] for event in events] == ["action", "action", "order", "consent"]
    assert events[1]["text"].startswith("A single-use coupon for 5.00 USD off")
    page = shop.browser("viewer").get(f"{shop.url}orders/customer/{customer.pk}/change/").text
    assert all(event["text"] in page for event in events)
    assert customer.coupons.get().code not in page
    assert shop.api().get(route, limit=3).json() == {"events": events[:3], "truncated": True}


def test_the_timeline_shows_an_order_on_its_stores_day(shop):
    Store.objects.filter(code="B").update(currency="JPY", timezone="Asia/Tokyo")
    shop.load(FIXTURES / "steps/tokyo.csv", store="B")
    customer = Customer.objects.get()
    events = shop.api().get(f"customers/{customer.pk}/timeline/").json()["events"]
    assert [e["at"] for e in events] == ["2026-12-01T09:30:00+09:00", "2026-11-01T00:00:00+09:00"]
    page = shop.browser().get(f"{shop.url}orders/customer/{customer.pk}/change/").text
    assert "1 Nov 2026, 00:00" in page
    assert "31 Oct" not in page


def test_the_timeline_says_who_was_held_out(shop, lapsed):
    shop.approve(shop.propose(lapsed, holdout_percent=50))
    work()
    newest = [
        shop.api().get(f"customers/{member.customer_id}/timeline/").json()["events"][0]["kind"]
        for member in lapsed.members.all()
    ]
    assert sorted(newest) == ["action", "holdout"]


def test_the_timeline_takes_in_linked_records_only_of_stores_in_scope(shop):
    shop.load(f"{HEADER}here,a,2026-01-05,1.00,paid,USD\n")
    shop.load(f"{HEADER}there,a,2026-01-06,1.00,paid,USD\n", store="B")
    ids = tuple(Customer.objects.order_by("pk").values_list("pk", flat=True))
    links.add_links([ids])
    for stores, sees in (((), True), (("A",), False)):
        page = shop.browser("viewer", stores).get(f"{shop.url}orders/customer/{ids[0]}/change/")
        assert ("Order here" in page.text, "Order there" in page.text) == (True, sees)
