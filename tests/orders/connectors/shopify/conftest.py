import pytest

from orders.connectors.services import connect_store
from orders.connectors.shopify import cancellations, client
from tenants.accounts.actors import COMMAND_LINE
from tests.support.shopify.server import FakeShopify


@pytest.fixture
def fake(settings, monkeypatch):
    """A shop on loopback. Whatever else a test shows, every query that it caused was valid."""
    monkeypatch.setattr(cancellations, "POLL_AFTER_SECONDS", (0,))
    monkeypatch.setattr(client, "_LEAST_WAIT", 0.001)
    with FakeShopify() as fake:
        settings.OUTBOUND_ALLOWED_HOSTS = [fake.host]
        yield fake
    assert fake.faults == []


@pytest.fixture
def connection(shop, fake):
    """Of store A."""
    values = fake.form_values
    return connect_store(actor=COMMAND_LINE, store=shop.store(), kind="shopify", values=values)[0]


@pytest.fixture
def mira(fake):
    return fake.add_customer("Mira Okafor", "mira@example.test")
