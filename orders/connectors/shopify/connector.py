from orders.connectors.base import Remark, RemoteConnector
from orders.connectors.shopify import installation
from orders.connectors.shopify.client import Client
from orders.connectors.shopify.form import ShopifyForm
from orders.connectors.shopify.handlers import HANDLERS
from orders.connectors.shopify.source import ShopifySource


class ShopifyConnector(RemoteConnector):
    kind = "shopify"
    label = "Shopify"
    summary = "Reads orders, customers and products from your shop, and acts in it."
    form = ShopifyForm
    source = ShopifySource
    handlers = HANDLERS
    batch_size = 20

    @property
    def address(self) -> str:
        return str(self.connection.settings["shop"])

    def check(self) -> list[Remark]:
        return installation.check(Client(self.connection))
