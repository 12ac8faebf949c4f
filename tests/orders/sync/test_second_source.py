"""A source that the engine has never heard of, beside a Shopify shop and a help desk."""

from datetime import timedelta

import pytest

from orders.connectors.queries import connection_of
from orders.connectors.registry import REMOTE_CONNECTORS
from orders.connectors.services import connect_store, disconnect_store
from orders.connectors.upkeep import pause_connection
from orders.models import Customer, Import, Order
from orders.sales.queries import data_runs_to, synced_at
from orders.sync.queries import live_syncs
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tests.orders.connectors.shopify.conftest import connection, fake, mira  # noqa: F401
from tests.orders.connectors.shopify.helpers import SHIRT, days_ago, sync, tick
from tests.orders.connectors.shopify.test_hints import send
from tests.orders.sync.toys import DeskConnector, ListConnector, ListSource, MailingList
from tests.support.shop import Browser, command, work

# ruff: noqa: F811


@pytest.fixture
def letters(shop, monkeypatch):
    """The mailing list of store A, which also has a help desk."""
    monkeypatch.setattr(ListSource, "remote", MailingList(), raising=False)
    for toy in (ListConnector, DeskConnector):
        monkeypatch.setitem(REMOTE_CONNECTORS, toy.kind, toy)
        connect_store(actor=COMMAND_LINE, store=shop.store(), kind=toy.kind, values={"key": "k"})
    return ListSource.remote


def statuses():
    return {each.connection.role: each.status for each in live_syncs()}


def hint(connection, key="k", kind="letters"):
    headers = {"X-Key": key, "X-Id": "first"}
    url = f"/hooks/{kind}/{connection.pk}/"
    return Browser().post(url, b"{}", "application/json", headers=headers).status_code


def test_one_schedule_reads_a_shop_and_a_mail_tool(shop, fake, mira, connection, letters):
    fake.add_order("#1001", mira, [SHIRT])
    for name in ("ana", "bo", "cy"):
        letters.set(f"{name}@example.test", "yes")
    tick()
    assert statuses() == {"shop": "current", "mail": "current"}
    assert (Order.objects.count(), Customer.objects.filter(consent="yes").count()) == (1, 4)

    letters.set("mira@example.test", "unsubscribed")
    tick(minutes=10)
    buyer = Order.objects.get().customer
    assert (buyer.consent, buyer.consent_source) == ("no", "Letters sync")
    assert Customer.objects.exclude(external_id=None).get() == buyer
    imports = Import.objects.filter(file_name__startswith="Letters members").order_by("created_at")
    assert [each.report()["rows"] for each in imports] == [3, 1]


def test_a_mail_tools_sync_does_not_make_the_orders_look_fresh(shop, letters):
    day = days_ago(20).date()
    shop.load(f"order_id,placed_at,total,email\n1,{day},5.00,ana@example.test\n")
    letters.set("ana@example.test", "yes")

    code, result = command("sync_store", "--tenant", "acme", "--store", "A", "--role", "mail")

    assert (code, len(result["imports"]), bool(result["synced_at"])) == (0, 1, True)
    assert (data_runs_to(shop.store()), synced_at(shop.store())) == (day, None)


@pytest.mark.parametrize(("ended", "other"), [("shop", "mail"), ("mail", "shop")])
def test_pausing_or_ending_one_role_leaves_the_other_syncing(
    shop, connection, letters, ended, other
):
    pause_connection(connection_of(shop.store(), ended), "credentials_refused")
    tick()
    assert statuses() == {ended: "paused", other: "current"}
    first = live_syncs().get(connection__role=other).synced_at

    for role in (ended, "support"):
        disconnect_store(actor=COMMAND_LINE, connection=connection_of(shop.store(), role))
    tick(minutes=10)
    assert live_syncs().get().synced_at > first


def test_each_source_checks_its_own_hints_at_its_own_address(shop, connection, letters):
    mail, desk = (connection_of(shop.store(), role) for role in ("mail", "support"))
    refused = hint(mail, key="wrong"), hint(mail, kind="shopify"), hint(desk, kind="desk")
    assert (refused, live_syncs().exclude(hinted_at=None).count()) == ((401, 401, 401), 0)

    # Both webhooks have the id "first", and neither is taken for a repeat of the other.
    assert (send(connection.pk), hint(mail)) == (200, 200)
    assert live_syncs().exclude(hinted_at=None).count() == 2


@pytest.mark.parametrize("cursor_expires", [False, True])
def test_a_source_that_fails_part_way_goes_on_from_its_cursor(shop, letters, cursor_expires):
    for number in range(5):
        letters.set(f"c{number}@example.test", "yes", ago=timedelta(days=9 - number))
    letters.faults[2] = Refusal("throttled", "Try again later.")
    tick()
    assert (statuses(), Customer.objects.count()) == ({"mail": "failed"}, 2)

    if cursor_expires:
        letters.forget_cursors()
        tick(minutes=1)
    tick(minutes=1)
    assert (live_syncs().get().code, Customer.objects.count()) == ("", 5)
    assert letters.asked.count(None) == (2 if cursor_expires else 1)
    assert sync(shop, role="mail") == {}


def test_the_api_and_pages_sync_a_role_only_if_it_has_a_source(shop, letters):
    api, browser = shop.api("operator"), shop.browser()
    answers = [
        api.post("syncs/", {"store": "A", "role": role}).json()
        for role in ("shop", "support", "post", "mail")
    ]
    codes = ["not_a_shop", "nothing_to_sync", "invalid_request", ""]
    assert ([answer["code"] for answer in answers], answers[-1]["role"]) == (codes, "mail")
    work()

    mail, desk = (
        f"{shop.url}orders/connection/{connection_of(shop.store(), role).pk}/change/"
        for role in ("mail", "support")
    )
    assert ["Sync now" in browser.get(page).text for page in (mail, desk)] == [True, False]
    assert browser.post(f"{shop.url}sync/", {"store": "A", "role": "mail"}).url == mail
    assert statuses() == {"mail": "queued"}
