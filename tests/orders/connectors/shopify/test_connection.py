"""Settings, tokens, pacing and the connection check."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from orders.connectors.failures import Unavailable
from orders.connectors.services import check_connection, connect_store
from orders.connectors.shopify.client import Client
from orders.connectors.shopify.form import ShopifyForm
from orders.connectors.shopify.installation import read_installation
from orders.connectors.shopify.pacing import Bucket
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.outbound import sending_until
from tests.support.shop import stored_state
from tests.support.shopify.server import CLIENT_SECRET

APP = {"client_id": "id", "client_secret": "secret"}


def remarks(connection):
    found = check_connection(actor=COMMAND_LINE, connection=connection)
    return [(remark.level, remark.code) for remark in found if remark.level != "ok"]


@pytest.mark.parametrize(
    "typed",
    [
        "northfold",
        " Northfold.myshopify.com ",
        "https://northfold.myshopify.com/admin",
        "https://admin.shopify.com/store/northfold/orders",
    ],
)
def test_a_shop_may_be_named_as_the_browser_shows_it(typed):
    form = ShopifyForm({"shop": typed, **APP})
    assert form.is_valid()
    assert form.cleaned_data["shop"] == "northfold.myshopify.com"


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"shop": "www.northfold.test", **APP}, "shop"),
        ({"shop": "northfold.myshopify.com.example.test", **APP}, "shop"),
        ({"shop": "http://127.0.0.1:9", **APP}, "shop"),
        ({"shop": "northfold"}, "__all__"),
        ({"shop": "northfold", "client_id": "id"}, "__all__"),
        ({"shop": "northfold", "access_token": "two\nlines"}, "access_token"),
        ({"shop": "northfold", "webhooks": True, **APP}, "webhooks"),
    ],
)
def test_settings_that_cannot_work_are_refused(values, field):
    assert list(ShopifyForm(values).errors) == [field]


def test_a_token_is_shared_until_shortly_before_it_expires(fake, connection):
    read_installation(Client(connection))
    connection.refresh_from_db()
    read_installation(Client(connection))
    assert fake.grants == 1

    with time_machine.travel(timezone.now() + timedelta(hours=23, minutes=56)):
        read_installation(Client(connection))
    assert fake.grants == 2


def test_a_token_that_shopify_no_longer_takes_is_renewed(fake, connection):
    read_installation(Client(connection))
    fake.tokens.clear()
    assert read_installation(Client(connection)).name == "Northfold"
    assert (fake.grants, connection.paused) == (2, "")


def test_no_secret_or_token_is_stored_in_clear(fake, connection):
    remarks(connection)
    stored = str(stored_state())
    assert fake.tokens
    assert not [secret for secret in (CLIENT_SECRET, *fake.tokens) if secret in stored]


def test_an_older_apps_fixed_token_works_until_it_is_revoked(shop, fake):
    fake.tokens["shpat_fixed"] = frozenset(fake.scopes)
    values = {"shop": fake.form_values["shop"], "access_token": "shpat_fixed"}
    connection, _ = connect_store(
        actor=COMMAND_LINE, store=shop.store(), kind="shopify", values=values
    )
    assert (remarks(connection), fake.grants) == ([], 0)

    fake.tokens.clear()
    assert remarks(connection) == [("error", "credentials_refused")]
    assert connection.status == "paused"


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ("read_all_orders", [("warning", "only_60_days")]),
        ("write_discounts", [("warning", "missing_scope")]),
        ("write_returns", [("warning", "missing_scope")]),
        ("read_products", [("error", "missing_scope")]),
        ("write_orders", [("error", "missing_scope"), ("warning", "missing_scope")]),
    ],
)
def test_the_check_sees_a_scope_go_and_come_back(fake, connection, scope, expected):
    fake.scopes.remove(scope)
    assert remarks(connection) == expected
    assert scope in connection.remarks[-1]["detail"]
    fake.scopes.append(scope)
    assert remarks(connection) == []


def test_the_check_notices_what_else_would_spoil_the_data(fake, connection):
    fake.shop["ianaTimezone"], fake.version, fake.shows_protected_data = (
        "Asia/Tokyo",
        "2027-01",
        False,
    )
    assert remarks(connection) == [
        ("warning", "other_time_zone"),
        ("warning", "api_version_retired"),
        ("error", "protected_data"),
    ]
    assert "depends on the shop's plan" in connection.remarks[-1]["detail"]


def test_calls_are_paced_so_that_shopify_need_not_throttle_them(fake, connection):
    fake.points = fake.bucket_size = 6
    fake.restore_rate = 100
    client = Client(connection)
    for _ in range(6):
        read_installation(client)
    assert (len(fake.calls), fake.throttled) == (6, 0)


def test_a_wait_that_would_outlast_the_lease_is_handed_back(fake, connection):
    fake.restore_rate = 1
    fake.upset("Installation", "throttle")
    with sending_until(timezone.now().timestamp() + 2), pytest.raises(Unavailable) as raised:
        read_installation(Client(connection))
    assert raised.value.reason == "throttled"
    assert raised.value.retry_in == pytest.approx(3, abs=0.9)


def test_spare_points_are_left_but_never_more_than_the_bucket_holds():
    bucket = Bucket()
    status = {"maximumAvailable": 1000, "currentlyAvailable": 0, "restoreRate": 100}
    bucket.learn(
        "Read", {"extensions": {"cost": {"requestedQueryCost": 500, "throttleStatus": status}}}
    )
    waits = [bucket.wait_for("Read", spare) for spare in (0, 200, 900)]
    assert waits == pytest.approx([5, 7, 10], abs=0.9)


def test_the_fake_rejects_what_the_published_schema_does_not_have(fake, connection):
    for query in (
        "query A { shop { colour } }",
        "query B { customers(first: 1) { nodes { email } } }",
    ):
        with pytest.raises(Exception, match="request_rejected"):
            Client(connection).query(query)
    assert ["colour" in str(fake.faults.pop(0)), "deprecated" in str(fake.faults.pop())] == [
        True
    ] * 2
