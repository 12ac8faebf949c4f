from orders.connectors.base import Connector, RemoteConnector
from orders.connectors.local.connector import LocalConnector
from orders.connectors.models import Connection
from orders.connectors.queries import connection_of
from orders.connectors.shopify.connector import ShopifyConnector
from orders.connectors.source import Source
from orders.connectors.webhook.connector import WebhookConnector
from tenants.accounts.models import Store

REMOTE_CONNECTORS: dict[str, type[RemoteConnector]] = {
    "webhook": WebhookConnector,
    "shopify": ShopifyConnector,
}


def connector_of(connection: Connection) -> RemoteConnector:
    return REMOTE_CONNECTORS[connection.kind](connection)


def source_of(connection: Connection) -> type[Source] | None:
    return REMOTE_CONNECTORS[connection.kind].source


def connector_for(store: Store) -> Connector:
    connection = connection_of(store)
    return connector_of(connection) if connection else LocalConnector(store)
