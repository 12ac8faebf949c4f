"""Connecting a shop, and the faults that its check names."""

import base64
import json
import os

import pytest

from orders.connectors.services import check_connection, connect_store, update_connection
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.models import Store
from tenants.base import outbound
from tenants.base.refusals import Refusal
from tests.orders.connectors.woocommerce.helpers import sync
from tests.support.shop import stored_state
from tests.support.woocommerce.server import KEY, SECRET

CURRENCY = "GET data/currencies/current"


def checked(connection):
    """The level of each remark, by its code."""
    remarks = check_connection(actor=COMMAND_LINE, connection=connection)
    return {remark.code: remark.level for remark in remarks}


def update(connection, **values):
    update_connection(actor=COMMAND_LINE, connection=connection, values=values)


@pytest.fixture(autouse=True)
def _in_the_shops_zone(shop):
    # This is another name for the zone of New York, which the test shop must be in.
    Store.objects.update(timezone="US/Eastern")


@pytest.fixture
def connection(connection, woo):
    woo.zone("Home", {"country": "US"}, requires="coupon")
    return connection


def test_a_sound_shop_passes_and_is_left_as_it_was(woo, connection):
    before = [woo.get(path) for path in ("coupons", "webhooks", "orders")]
    assert checked(connection) == {"connected": "ok"}
    assert [woo.get(path) for path in ("coupons", "webhooks", "orders")] == before


def test_a_key_that_can_only_read_is_named_and_still_syncs(shop, request, connection):
    if "fake" in request.fixturenames:
        request.getfixturevalue("fake").permissions = "read"
    elif key := os.environ.get("WOOCOMMERCE_TEST_READ_ONLY_KEY"):
        secret = os.environ["WOOCOMMERCE_TEST_READ_ONLY_SECRET"]
        update(connection, consumer_key=key, consumer_secret=secret)
    else:
        pytest.skip("WOOCOMMERCE_TEST_READ_ONLY_KEY is not set.")
    assert checked(connection) == {"connected": "ok", "key_read_only": "warning"}
    sync(shop)


@pytest.mark.parametrize("wrong", [{"consumer_key": "ck_0"}, {"consumer_secret": "cs_0"}])
def test_wrong_keys_pause_the_connection_until_a_check_passes(woo, connection, wrong):
    update(connection, **wrong)
    assert checked(connection) == {"credentials_refused": "error"}
    assert connection.paused == "credentials_refused"
    update(connection, consumer_key=woo.key, consumer_secret=woo.secret)
    assert (checked(connection), connection.paused) == ({"connected": "ok"}, "")


def test_coupons_that_are_switched_off_are_named(woo, connection):
    path = "settings/general/woocommerce_enable_coupons"
    woo.put(path, value="no")
    try:
        assert checked(connection) == {"connected": "ok", "coupons_off": "warning"}
    finally:
        woo.put(path, value="yes")


def test_a_shop_where_no_free_shipping_code_would_work_is_named(shop, woo):
    woo.zone("Home", {"country": "US"}, requires="min_amount", min_amount="50")
    connection, _ = connect_store(
        actor=COMMAND_LINE, store=shop.store(), kind="woocommerce", values=woo.form_values
    )
    assert checked(connection) == {"connected": "ok", "no_free_shipping_method": "warning"}
    woo.zone("Britain", {"country": "GB"}, requires="both", min_amount="50")
    assert checked(connection) == {"connected": "ok"}


def test_a_shop_in_another_currency_is_named_and_never_read(shop, connection):
    Store.objects.update(currency="EUR")
    assert checked(connection) == {"currency_mismatch": "error"}
    with pytest.raises(Refusal, match="sells in USD, and this store in EUR"):
        sync(shop)


def test_a_zone_that_agrees_for_only_half_of_the_year_is_another_zone(connection):
    Store.objects.update(timezone="America/Panama")
    assert checked(connection) == {"connected": "ok", "other_time_zone": "warning"}


def test_a_consent_field_that_nobody_has_is_named(woo, connection):
    update(connection, consent_key="newsletter")
    assert checked(connection) == {"connected": "ok", "consent_key_unseen": "warning"}
    woo.order(meta_data=[{"key": "newsletter", "value": "1"}])
    assert checked(connection) == {"connected": "ok"}


def test_a_status_of_the_shops_own_is_named_until_the_owner_decides(fake, connection):
    fake.statuses += ["packed", "shipped"]
    assert checked(connection) == {"connected": "ok", "unknown_status": "warning"}
    update(connection, paid_statuses="packed")
    assert checked(connection) == {"connected": "ok"}


@pytest.mark.parametrize(
    ("fault", "mishap", "code"),
    [
        ("has_plain_permalinks", None, "plain_permalinks"),
        ("strips_authorization", None, "authorization_stripped"),
        ("", 403, "firewall_page"),
        ("", 401, "firewall_page"),
        ("", 200, "firewall_page"),
        ("", 404, "shop_not_found"),
        ("", 301, "redirected"),
        ("", "fatal_error", "shop_error"),
    ],
)
def test_a_fault_of_the_host_is_named(fake, connection, fault, mishap, code):
    if fault:
        setattr(fake, fault, True)
    fake.upset(CURRENCY, mishap)
    assert checked(connection) == {code: "error"}


def test_a_proxy_that_hides_https_from_wordpress_is_named(fake, connection, monkeypatch):
    request = outbound.request

    def through_proxy(method, url, **options):
        return request(method, url.replace("https://", "http://"), **options)

    monkeypatch.setattr(outbound, "request", through_proxy)
    connection.settings["url"] = fake.url.replace("http://", "https://")
    connection.save()
    assert checked(connection) == {"https_not_recognised": "error"}
    fake.secret = "cs_replaced"
    assert checked(connection) == {"credentials_refused": "error"}


def test_over_https_the_keys_go_in_a_header_and_reach_no_message(
    shop, settings, monkeypatch, caplog
):
    requests, basic = [], base64.b64encode(f"{KEY}:{SECRET}".encode()).decode()

    def echo(method, url, *, body, headers):
        requests.append((url, headers["Authorization"]))
        error = {"code": "debug", "message": f"Got {basic}, {'x' * 340} {KEY} and {SECRET}"}
        return outbound.Reply(400, {}, json.dumps(error).encode())

    monkeypatch.setattr(outbound, "request", echo)
    settings.OUTBOUND_ALLOWED_HOSTS = ["127.0.0.1"]
    values = {"url": "127.0.0.1/Shop/wp-admin/admin.php?page=wc", "consumer_key": KEY}
    connection, _ = connect_store(
        actor=COMMAND_LINE,
        store=shop.store(),
        kind="woocommerce",
        values=values | {"consumer_secret": SECRET},
    )
    assert checked(connection) == {"shop_refused": "error"}
    with pytest.raises(Refusal) as refusal:
        sync(shop)

    url = "https://127.0.0.1/Shop/wp-json/wc/v3/data/currencies/current"
    assert set(requests) == {(url, f"Basic {basic}")}
    everything = f"{stored_state()} {refusal.value.detail} {caplog.text}"
    assert not any(secret[:12] in everything for secret in (KEY, SECRET, basic))


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"url": "http://127.0.0.1"}, "Use an https:// address"),
        ({"url": f"https://{KEY}:{SECRET}@127.0.0.1"}, "Leave the user name and password out"),
        ({"consumer_key": SECRET}, "It starts with ck_"),
        ({"consumer_secret": "cs_12 34"}, "has no spaces"),
        ({"paid_statuses": "packed, failed"}, "failed is WooCommerce's own"),
        ({"paid_statuses": "packed", "unpaid_statuses": "Packed"}, "both paid and unpaid"),
        ({"webhooks": True}, "COUNTERFOIL_URL"),
    ],
)
def test_bad_settings_are_refused(shop, fake, woo, values, words):
    with pytest.raises(Refusal, match=words):
        connect_store(
            actor=COMMAND_LINE,
            store=shop.store(),
            kind="woocommerce",
            values=woo.form_values | values,
        )
