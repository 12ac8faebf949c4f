from datetime import timedelta

import time_machine
from django.utils import timezone

from orders.models import Customer
from tests.orders.connectors.shopify.helpers import tick
from tests.support.shop import work

STALLED = "has stopped. Orders and consent may be out of date"


def test_an_owner_connects_checks_and_syncs_a_shop_in_the_admin(shop, fake, mira):
    browser = shop.browser()
    fake.scopes.remove("read_all_orders")
    connect = f"{shop.url}orders/connection/connect/?store=A&kind=shopify"
    page = browser.post(connect, fake.form_values).url
    browser.post(page.replace("/change/", "/test/"))
    assert browser.post(f"{shop.url}sync/", {"store": "A"}).url == page
    work()

    text = browser.get(page).text
    assert Customer.objects.get().name == "Mira Okafor"
    assert "Returning customers then look new" in text
    assert "minutes ago" in text.replace("\xa0", " ")
    assert fake.client_secret not in text


def test_the_api_starts_a_sync_and_says_how_fresh_the_store_is(shop, fake, mira, connection):
    api = shop.api("operator")
    started = api.post("syncs/", {"store": "A"})
    assert (started.status_code, started.json()["status"]) == (202, "queued")
    work()

    (sync,) = api.get("syncs/").json()["results"]
    assert (sync["status"], sync["data_runs_to"]) == ("current", str(shop.store().today()))
    assert api.post("syncs/", {"store": "A"}).json()["status"] == "queued"
    assert api.post("syncs/", {"store": "B"}).json()["code"] == "not_a_shop"
    assert shop.api("viewer").post("syncs/", {"store": "A"}).status_code == 403
    elsewhere = shop.api("owner", ["B"])
    assert elsewhere.get("syncs/").json()["results"] == []
    assert elsewhere.post("syncs/", {"store": "A"}).json()["code"] == "denied_scope"


def test_every_page_warns_when_the_shop_has_not_been_read_for_an_hour(shop, fake, connection):
    viewer, elsewhere = shop.browser("viewer"), shop.browser("viewer", ["B"])
    fake.upset("Installation", 503)
    tick()
    assert STALLED not in viewer.get(shop.url).text

    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        assert STALLED in viewer.get(shop.url).text
        assert STALLED not in elsewhere.get(shop.url).text
        tick()
        assert STALLED not in viewer.get(shop.url).text
