"""Reads the shop's settings and the app's scopes, and builds the connection check from them."""

from collections.abc import Iterator
from dataclasses import dataclass

from orders.connectors.base import Remark
from orders.connectors.failures import Declined, Failure
from orders.connectors.shopify import tokens
from orders.connectors.shopify.client import API_VERSION, Client
from orders.connectors.shopify.failures import explain

_INSTALLATION = """
query Installation {
  shop { name currencyCode ianaTimezone }
  currentAppInstallation { accessScopes { handle } }
}"""
_PROTECTED_DATA = """
query ProtectedData {
  customers(first: 1) {
    nodes {
      firstName defaultEmailAddress { emailAddress } defaultPhoneNumber { phoneNumber }
      defaultAddress { address1 }
    }
  }
}"""
NEEDED_TO_SYNC = ("read_customers", "read_products", "read_orders")
_NEEDED_FOR = {
    "write_customers": "Tags",
    "write_discounts": "Coupons",
    "write_orders": "Refunds and cancellations",
    "write_returns": "Exchanges",
}


@dataclass(frozen=True)
class Installation:
    name: str
    currency: str
    timezone: str
    scopes: frozenset[str]

    @property
    def sees_all_orders(self) -> bool:
        return "read_all_orders" in self.scopes


def read_installation(client: Client) -> Installation:
    """Refuses a shop in another currency, since its prices and our coupons do not state one."""
    data = client.query(_INSTALLATION)
    shop = data["shop"]
    if shop["currencyCode"] != client.store.currency:
        raise Declined(
            "currency_mismatch",
            f"The shop sells in {shop['currencyCode']}, and this store in {client.store.currency}",
        )
    granted = {scope["handle"] for scope in data["currentAppInstallation"]["accessScopes"]}
    implied = {scope.replace("write_", "read_") for scope in granted}
    return Installation(
        shop["name"], shop["currencyCode"], shop["ianaTimezone"], frozenset(granted | implied)
    )


def check(client: Client) -> list[Remark]:
    remarks: list[Remark] = []
    try:
        # A token may have only the scopes that the app had when it was issued.
        tokens.access_token(client.connection, renew=True)
        installation = read_installation(client)
        remarks += _remarks(client, installation)
        if "read_customers" in installation.scopes:
            client.query(_PROTECTED_DATA)
    except Failure as failure:
        remarks.append(Remark("error", failure.reason, explain(failure)))
    return remarks


def _remarks(client: Client, installation: Installation) -> Iterator[Remark]:
    yield Remark("ok", "connected", f"Reached {installation.name}.")
    for scope in NEEDED_TO_SYNC:
        if scope not in installation.scopes:
            yield Remark("error", "missing_scope", f"Nothing can sync without the scope {scope}.")
    for scope, actions in _NEEDED_FOR.items():
        if scope not in installation.scopes:
            yield Remark("warning", "missing_scope", f"{actions} will fail without {scope}.")
    if not installation.sees_all_orders:
        yield Remark(
            "warning",
            "only_60_days",
            "Without the scope read_all_orders, Shopify shows only 60 days of orders. Returning "
            "customers then look new, and the repeat rate is wrong. Add the scope, or import an "
            "export of the older orders.",
        )
    if installation.timezone != client.store.timezone:
        yield Remark(
            "warning",
            "other_time_zone",
            f"The shop's time zone is {installation.timezone}, and this store's is "
            f"{client.store.timezone}. An order may count on another day than in Shopify.",
        )
    if client.version != API_VERSION:
        yield Remark(
            "warning",
            "api_version_retired",
            f"Shopify answered with version {client.version[:20]}, not {API_VERSION}. Upgrade "
            "Counterfoil.",
        )
