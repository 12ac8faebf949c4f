import pytest

from orders.connectors.services import connect_store
from orders.connectors.shopify import cancellations, client
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.connectors.shopify.desk import Desk
from tests.orders.connectors.shopify.helpers import SHIRT, SOCKS, sync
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


@pytest.fixture
def order(fake, mira):
    """A shirt and two pairs of socks, for 70.00 with shipping."""
    sizes = [("LS-M", "M", "40.00", 4), ("LS-L", "L", "44.00", 1), ("LS-S", "S", "38.00", 2)]
    fake.add_product("Linen Shirt", sizes)
    fake.add_order("#10011", mira, [SHIRT])
    return fake.add_order("#1001", mira, [SHIRT, SOCKS])


@pytest.fixture
def desk(shop, connection, mira):
    return Desk(shop, mira)


@pytest.fixture
def delivered(shop, fake, order, connection):
    fake.ship(order)
    sync(shop)
    return order


@pytest.fixture
def unshipped(shop, order, connection):
    sync(shop)
    return order
