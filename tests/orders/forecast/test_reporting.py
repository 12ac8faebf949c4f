"""The command, the API and the pages."""

import csv
import html
import io
import re

import pytest

from orders.forecast.services import forecast_for
from tests.orders.forecast.helpers import LAST_DAY, a_year, like_clockwork, rows_of
from tests.support.shop import command

pytestmark = pytest.mark.servers

ASKED = ("--tenant", "acme", "--store", "A")


@pytest.fixture
def forecast(shop):
    shop.load(a_year())
    return forecast_for(shop.store())


def test_the_command_and_the_api_give_the_same_figures_and_file(shop, forecast, tmp_path):
    path, api = tmp_path / "forecast.csv", shop.api()
    code, printed = command("forecast", *ASKED, "--output", path)

    assert (code, printed) == (0, api.get("metrics/forecast/", store="A").json())
    assert (printed["as_of"], printed["days"], printed["customers"]) == (str(LAST_DAY), 90, 120)
    assert path.read_bytes() == api.get("metrics/forecast/export/", store="A").getvalue()
    names = ["chance_to_buy", "expected_purchases", "expected_spend_minor"]
    header, *rows = csv.reader(io.StringIO(path.read_text()))
    assert header == ["ref", *names]
    assert {ref: list(map(float, figures)) for ref, *figures in rows} == {
        ref: [row[name] for name in names] for ref, row in rows_of(forecast).items()
    }
    assert command("forecast", *ASKED, "--output", path)[1]["code"] == "file_exists"
    assert shop.api("viewer").get("metrics/forecast/export/", store="A").status_code == 403


def test_too_little_history_and_bad_days_are_refused(shop, tmp_path):
    shop.load("order_id,customer_id,placed_at,total\n1,ann,2026-01-05,9.00")
    api, path = shop.api(), tmp_path / "forecast.csv"

    code, printed = command("forecast", *ASKED, "--output", path)
    assert (code, printed["code"], path.exists()) == (1, "too_little_history", False)
    for store in "AB":
        answer = api.get("metrics/forecast/", store=store)
        assert (answer.status_code, answer.json()["code"]) == (409, "too_little_history")
    for bad in ({"days": 0}, {"days": 3651}, {"as_of": "2199-01-01"}):
        assert api.get("metrics/forecast/", store="A", **bad).status_code == 400
    assert command("forecast", *ASKED, "--days", -1)[1]["code"] == "invalid_request"
    assert "too little history" in shop.browser().get(f"{shop.url}figures/forecast/").text


def test_each_count_opens_onto_as_many_customers(shop, forecast):
    api, tenth = shop.api("viewer"), forecast.backtest["tenths"][0]

    def listed(**query):
        page = api.get("metrics/forecast/customers/", store="A", page_size=50, **query).json()
        rows = page["results"]
        while page["next"]:
            page = api.client.get(page["next"]).json()
            rows += page["results"]
        assert len({row["customer"] for row in rows}) == len(rows)
        return rows

    assert sum(row["expected_spend_minor"] for row in listed()) == forecast.expected_spend_minor
    assert len(listed(group="overdue")) == forecast.overdue
    best = listed(group="backtest", tenth=1)
    assert len(best) == tenth["customers"]
    assert sum(row["backtest_actual"] for row in best) == tenth["actual"]["purchases"]


@pytest.mark.slow
def test_the_page_says_whether_it_beat_the_rule_and_its_links_open(shop, forecast):
    shop.load(like_clockwork(), store="B")
    browser, url = shop.browser("operator"), f"{shop.url}figures/forecast/"
    proven, unproven = (browser.get(url, {"store": code}).text for code in "AB")

    assert "the forecast beat the plain rule" in proven
    assert "did no better" in unproven
    assert "did no better" not in proven
    links = {html.unescape(link) for link in re.findall(rf'href="({url}\w[^"]*)"', proven)}
    assert len(links) == 15
    assert {browser.get(link).status_code for link in links} == {200}
    table = browser.get(f"{url}backtest/export/", {"store": "A"}).getvalue().decode()
    *tenths, total = csv.DictReader(io.StringIO(table))
    assert sum(int(row["actual_purchases"]) for row in tenths) == int(total["actual_purchases"])
    assert int(total["actual_purchases"]) == forecast.backtest["actual"]["purchases"]
