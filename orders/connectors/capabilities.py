"""Says which actions a store supports. Code that an agent drives may import only this module."""

from orders.connectors.models import Connection
from orders.connectors.registry import connector_for, connector_of
from tenants.accounts.models import Store
from tenants.base.refusals import Refusal


def require_supported(store: Store, kind: str) -> None:
    if kind not in connector_for(store).supported_actions:
        raise Refusal("unsupported_action", f"The connector of {store.code} does not do {kind}.")


def caps_allowance(shop: Connection | None, kind: str) -> bool:
    """Whether the shop holds each use of this kind of code to its allowance."""
    handler = connector_of(shop).handlers.get(kind) if shop else None
    return bool(handler and handler.caps_allowance)


def kinds_capped_in(store: Store) -> set[str]:
    """The kinds of code that the store's present shop holds to their allowance."""
    handlers = connector_for(store).handlers
    return {kind for kind, handler in handlers.items() if handler.caps_allowance}
