"""A store's margin, which turns a campaign's revenue into profit."""

from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import invalid

DEFINITION = (
    "Of every 100 that customers usually pay, how much is left after the goods, shipping, payment "
    "fees and any tax in the total. Leave out campaigns' discounts, which are charged separately."
)
# A smaller figure is most likely a share, such as 0.4 for 40%.
LOWEST_PERCENT, HIGHEST_PERCENT = 1, 100


def set_margin(*, actor: Actor, store: Store, percent: float | None) -> None:
    """None takes the margin away. Profit is never stored, so earlier results change too."""
    actor.require(Role.OWNER)
    if percent is not None and not LOWEST_PERCENT <= percent <= HIGHEST_PERCENT:
        raise invalid(
            f"A margin is a percentage from {LOWEST_PERCENT} to {HIGHEST_PERCENT}, such as 40."
        )
    with audited():
        store.margin_percent = percent
        store.save(update_fields=["margin_percent"])
        record(actor, "store.margin_set", store, margin_percent=str(percent or ""))


def margin_of(store: Store) -> float | None:
    """The margin as a share of revenue."""
    return None if store.margin_percent is None else store.margin_percent / 100
