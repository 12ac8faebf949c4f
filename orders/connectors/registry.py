from orders.connectors.base import Connector
from orders.connectors.local.connector import LocalConnector
from tenants.accounts.models import Store

CONNECTORS: dict[str, Connector] = {"local": LocalConnector()}


def connector_for(store: Store) -> Connector:
    return CONNECTORS[store.connector]
