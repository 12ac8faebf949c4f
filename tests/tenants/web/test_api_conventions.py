import io
import time

import pytest
from django.core.management import call_command

from tests.support.shop import FIXTURES, Browser, stored_state

pytestmark = pytest.mark.slow


def test_the_schema_is_valid_and_has_no_warnings():
    schema = io.StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=schema)
    assert "/api/v1/proposals/{id}/approve/" in schema.getvalue()


@pytest.mark.parametrize("path", ["/healthz", "/api/schema/", "/api/docs/"])
def test_the_open_routes_need_no_key_and_no_database(path):
    assert Browser().get(path).status_code == 200


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer cf_wrong", "Basic YTpi"])
def test_a_missing_or_wrong_key_is_a_401_problem(db, header):
    response = Browser().get("/api/v1/stores/", headers={"Authorization": header})
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")
    assert response["Content-Type"] == "application/problem+json"
    assert response.json().keys() == {"type", "title", "status", "code", "detail"}


def test_a_signed_in_browser_has_no_access_to_the_api(shop):
    assert shop.browser().get("/api/v1/stores/").status_code == 401


def test_lists_page_by_cursor_with_an_absolute_next(shop):
    shop.load(FIXTURES / "reconciliation_orders.csv", store=None)
    api, pages = shop.api("viewer"), []
    url = "/api/v1/orders/?page_size=4"
    while url:
        page = api.client.get(url).json()
        assert page.keys() == {"results", "next"}
        assert page["next"] is None or page["next"].startswith("http://testserver/")
        pages.append(page["results"])
        url = page["next"]
    assert [len(page) for page in pages] == [4, 4, 3]
    ids = {order["id"] for page in pages for order in page}
    assert len(ids) == 11
    assert all(isinstance(each, str) for each in ids)


@pytest.mark.parametrize(
    "route",
    [
        "orders/?page_size=0",
        "orders/?page_size=x",
        "orders/?cursor=cD14",
        "segments/?cursor=cD14",
        "orders/?cursor=%%%25x",
        "orders/?colour=red",
        "orders/?status=%00",
        "metrics/repeat-rate/",
        "metrics/repeat-rate/?store=A&as_of=yesterday",
        "metrics/repeat-rate/?store=A&as_of=0",
        "metrics/repeat-rate/?store=A&as_of=0001-01-01",
        "metrics/repeat-rate/?store=A&window_days=0",
    ],
)
def test_a_bad_query_is_a_400(shop, route):
    response = shop.api().client.get(f"/api/v1/{route}")
    assert (response.status_code, response.json()["code"]) == (400, "invalid_request")


@pytest.mark.parametrize(
    "change",
    [
        {"action": {"kind": "issue_coupon", "amount_minor": True}},
        {"action": {"kind": "issue_coupon", "amount_minor": 1.5}},
        {"action": {"kind": "issue_coupon", "amount_minor": "100"}},
        {"action": {"kind": "issue_coupon", "amount_minor": 0}},
        {"action": {"kind": "issue_coupon", "amount_minor": 100, "currency": "EUR"}},
        {"action": {"kind": "delete_everything"}},
        {"tenant": "other"},
        {"holdout_percent": 100},
        {"snapshot": 1},
    ],
)
def test_unknown_fields_and_wrong_types_are_refused_not_coerced(shop, lapsed, change):
    api = shop.api()
    before = stored_state()
    body = {"snapshot": str(lapsed.pk), "action": {"kind": "issue_coupon", "amount_minor": 100}}
    response = api.post("proposals/", body | change)
    assert (response.status_code, response.json()["code"]) == (400, "invalid_request")
    assert stored_state() == before
    assert api.post("proposals/", body).status_code == 201


@pytest.mark.parametrize(
    ("body", "content_type", "status"),
    [
        ("{", "application/json", 400),
        ("[]", "application/json", 400),
        ("[" * 5000, "application/json", 400),
        (b"\xff", "application/json", 400),
        ('{"name": "\\u0000", "store": "A", "rules": {"all": []}}', "application/json", 400),
        ("name=x", "application/x-www-form-urlencoded", 415),
        (" " * 3_000_000, "application/json", 413),
    ],
    ids=["cut short", "a list", "too deep", "not text", "NUL", "a form", "too large"],
)
def test_a_body_that_is_not_a_json_object_is_a_problem(shop, body, content_type, status):
    response = shop.api().client.post("/api/v1/segments/", body, content_type=content_type)
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")


@pytest.mark.parametrize(
    "route", ["nothing/", "orders", "orders/x/", "orders/99999999999999999999/", "proposals/1/"]
)
def test_an_unknown_route_or_id_is_a_404_problem(shop, route):
    response = shop.api().get(route)
    assert (response.status_code, response.json()["code"]) == (404, "not_found")


def test_a_key_over_its_rate_is_told_to_wait(shop, settings, time_machine):
    time_machine.move_to(time.time(), tick=False)
    settings.API_KEY_RATE = "2/minute"
    api = shop.api()
    *allowed, refused = (api.get("stores/") for _ in range(3))
    assert [response.status_code for response in allowed] == [200, 200]
    assert (refused.status_code, refused.json()["code"]) == (429, "rate_limited")
    assert int(refused["Retry-After"]) > 0
    assert shop.api("viewer").get("stores/").status_code == 200


def test_a_viewer_cannot_page_out_the_contacts(shop, lapsed):
    for route in ("customers/", f"snapshots/{lapsed.pk}/members/"):
        assert "p01@example.test" in shop.api("operator").get(route).text
        first = shop.api("viewer").get(route).json()["results"][0]
        assert (first["ref"], first["name"], first["email"]) == ("p01", None, None)


def test_a_blank_query_parameter_counts_as_unset(shop):
    rate = shop.api().get("metrics/repeat-rate/", store="A", as_of="", window_days="").json()
    assert (rate["as_of"], rate["window_days"]) == (str(shop.store().today()), 30)


@pytest.mark.parametrize("method", ["OPTIONS", "DELETE", "PATCH"])
def test_a_method_that_a_route_lacks_is_a_405(shop, method):
    for route in ("policy/", "proposals/"):
        assert shop.api().client.generic(method, f"/api/v1/{route}").status_code == 405
