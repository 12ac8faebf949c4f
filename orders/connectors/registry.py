from orders.connectors.base import Connector, RemoteConnector
from orders.connectors.klaviyo.connector import KlaviyoConnector
from orders.connectors.local.connector import LocalConnector
from orders.connectors.mail import MailConnector
from orders.connectors.mailbox.connector import MailboxConnector
from orders.connectors.models import Connection
from orders.connectors.queries import connection_of
from orders.connectors.shopify.connector import ShopifyConnector
from orders.connectors.smtp.connector import SmtpConnector
from orders.connectors.source import Source
from orders.connectors.webhook.connector import WebhookConnector
from orders.connectors.woocommerce.connector import WooCommerceConnector
from tenants.accounts.models import Store

# The form offers them in this order.
REMOTE_CONNECTORS: dict[str, type[RemoteConnector]] = {
    "shopify": ShopifyConnector,
    "woocommerce": WooCommerceConnector,
    "smtp": SmtpConnector,
    "klaviyo": KlaviyoConnector,
    "mailbox": MailboxConnector,
    "webhook": WebhookConnector,
}


def connector_of(connection: Connection) -> RemoteConnector:
    return REMOTE_CONNECTORS[connection.kind](connection)


def mail_connector_of(connection: Connection) -> MailConnector:
    connector = connector_of(connection)
    assert isinstance(connector, MailConnector)
    return connector


def source_of(connection: Connection) -> type[Source] | None:
    return REMOTE_CONNECTORS[connection.kind].source


def connector_for(store: Store) -> Connector:
    connection = connection_of(store)
    return connector_of(connection) if connection else LocalConnector(store)
