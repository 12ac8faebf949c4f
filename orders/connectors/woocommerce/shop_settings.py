"""The shop's own settings."""

from orders.connectors.failures import Declined
from orders.connectors.woocommerce.client import CURRENCY_PATH, Client


def require_same_currency(client: Client) -> None:
    """Refuses a shop in another currency, since its prices and our coupons do not state one."""
    currency = client.get(CURRENCY_PATH)["code"]
    if currency != client.store.currency:
        raise Declined(
            "currency_mismatch",
            f"The shop sells in {currency}, and this store in {client.store.currency}",
        )


def are_coupons_on(client: Client) -> bool:
    return bool(client.get("settings/general/woocommerce_enable_coupons")["value"] == "yes")
