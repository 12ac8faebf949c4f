from orders.connectors.base import Remark, RemoteConnector
from orders.connectors.woocommerce.check import check
from orders.connectors.woocommerce.client import KEYS, Client
from orders.connectors.woocommerce.form import WooCommerceForm
from orders.connectors.woocommerce.handlers import HANDLERS
from orders.connectors.woocommerce.source import WooCommerceSource


class WooCommerceConnector(RemoteConnector):
    kind = "woocommerce"
    label = "WooCommerce"
    summary = "Reads orders, customers and products from your WordPress shop, and acts in it."
    form = WooCommerceForm
    source = WooCommerceSource
    handlers = HANDLERS
    batch_size = 20
    required_secrets = KEYS

    @property
    def address(self) -> str:
        return str(self.connection.settings["url"])

    def check(self) -> list[Remark]:
        return check(Client(self.connection))
