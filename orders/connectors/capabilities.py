"""Says which actions a store supports. Code that an agent drives may import only this module."""

from orders.connectors.registry import connector_for
from tenants.accounts.models import Store
from tenants.base.refusals import Refusal


def require_supported(store: Store, kind: str) -> None:
    if kind not in connector_for(store).supported_actions:
        raise Refusal("unsupported_action", f"The connector of {store.code} does not do {kind}.")
