"""Which kinds of action a store supports. Code that an agent drives may ask, but never act."""

from orders.connectors.registry import connector_for
from tenants.accounts.models import Store
from tenants.base.refusals import Refusal


def supported_actions(store: Store) -> list[str]:
    return connector_for(store).supported_actions


def require_supported(store: Store, kind: str) -> None:
    if kind not in supported_actions(store):
        raise Refusal("unsupported_action", f"The connector of {store.code} does not do {kind}.")
