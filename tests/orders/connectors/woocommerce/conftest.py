"""A test that uses `woo` and not `fake` is part of the contract suite: it runs on a real shop when
WOOCOMMERCE_TEST_URL, WOOCOMMERCE_TEST_KEY and WOOCOMMERCE_TEST_SECRET are set."""

import os
from datetime import timedelta
from urllib.parse import urlsplit

import pytest

from orders.connectors.services import connect_store
from orders.connectors.woocommerce import marks
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.connectors.woocommerce.returns import Returns
from tests.support.woocommerce.proxy import LossyProxy
from tests.support.woocommerce.refunds import CARD
from tests.support.woocommerce.server import FakeWooCommerce
from tests.support.woocommerce.shopkeeper import Shopkeeper


@pytest.fixture
def fake():
    with FakeWooCommerce() as fake:
        yield fake


@pytest.fixture
def woo(request, settings):
    if os.environ.get("WOOCOMMERCE_TEST_URL") and "fake" not in request.fixturenames:
        keeper = Shopkeeper(
            *(os.environ[f"WOOCOMMERCE_TEST_{n}"] for n in ("URL", "KEY", "SECRET"))
        )
    else:
        fake = request.getfixturevalue("fake")
        keeper = Shopkeeper(fake.url, fake.key, fake.secret)
    settings.OUTBOUND_ALLOWED_HOSTS = [urlsplit(keeper.url).netloc]
    yield keeper
    if "fake" not in request.fixturenames:
        keeper.tidy_up()


@pytest.fixture
def connection(shop, woo):
    """Of store A."""
    return connect_store(
        actor=COMMAND_LINE, store=shop.store(), kind="woocommerce", values=woo.form_values
    )[0]


@pytest.fixture
def proxy(shop, woo, settings):
    """Store A is connected to the shop through this."""
    with LossyProxy(woo) as proxy:
        settings.OUTBOUND_ALLOWED_HOSTS = [proxy.host]
        values = woo.form_values | {"url": f"http://{proxy.host}"}
        connect_store(actor=COMMAND_LINE, store=shop.store(), kind="woocommerce", values=values)
        yield proxy


@pytest.fixture
def gateway(request, woo):
    """One that can refund. In a real shop it must take test payments at the checkout, and obey an
    order's meta `test_gateway`: `decline`, `timeout` (pay, then fail) or `die_after` (pay, then
    end PHP)."""
    if "fake" in request.fixturenames:
        return CARD
    return os.environ.get("WOOCOMMERCE_TEST_GATEWAY") or pytest.skip("No WOOCOMMERCE_TEST_GATEWAY.")


@pytest.fixture
def returns(shop, woo, proxy, gateway):
    return Returns(shop, woo, gateway)


@pytest.fixture
def long_after(monkeypatch):
    """Every look-up comes when the request can no longer be running."""
    monkeypatch.setattr(marks, "SURELY_OVER_AFTER", timedelta())
