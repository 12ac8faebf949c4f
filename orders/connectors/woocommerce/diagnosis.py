"""Tells apart faults that look the same in one reply, by asking the site a second question."""

from typing import NamedTuple

from django.views.decorators.debug import sensitive_variables

from orders.connectors.failures import Failure
from orders.connectors.woocommerce.client import API_PATH, CURRENCY_PATH, KEYS, Client, error_code
from orders.connectors.woocommerce.signing import oauth

# With plain permalinks, a web server answers /wp-json/ with its 404, the home page or a redirect.
_NOT_WORDPRESS = ("shop_not_found", "firewall_page", "redirected")


class Site(NamedTuple):
    """What WordPress tells anyone about itself. A security plugin can hide all of it."""

    name: str = ""
    home: str = ""
    timezone: str = ""
    utc_offset_hours: float | None = None
    api_root: str = ""  # its Link header, which shows where the API is


def read_site(client: Client) -> Site:
    """This form of the address works with any permalinks."""
    fields = "name,home,timezone_string,gmt_offset"
    reply = client.send("GET", f"{client.url}/?rest_route=/&_fields={fields}")
    index, link = reply.json(), reply.headers.get("link", "")
    try:
        zone = index["timezone_string"], float(index["gmt_offset"])
        return Site(index["name"], index["home"], *zone, link)
    except (KeyError, TypeError, ValueError):
        return Site(api_root=link)


def cause_of(client: Client, failure: Failure) -> Failure:
    try:
        if failure.reason in _NOT_WORDPRESS:
            root = read_site(client).api_root
            if "rest_route=" in root or "/index.php/wp-json" in root:
                return Failure("plain_permalinks")
        elif failure.reason == "credentials_refused":
            if _is_header_stripped(client):
                return Failure("authorization_stripped")
            if client.url.startswith("https://"):
                return _why_basic_is_ignored(client) or failure
    except Failure:
        pass  # The first fault is then all that is known.
    return failure


def _is_header_stripped(client: Client) -> bool:
    """WooCommerce objects to an incomplete OAuth header, but only if the header reaches it."""
    url = f"{client.url}{API_PATH}{CURRENCY_PATH}"
    reply = client.send("GET", url, 'OAuth oauth_nonce="counterfoil"')
    return error_code(reply) == "woocommerce_rest_cannot_view"


@sensitive_variables()
def _why_basic_is_ignored(client: Client) -> Failure | None:
    """If the same keys work as a signature, they are right and the host is at fault.

    A signature covers the address as WordPress sees it, so it also shows which scheme that has.
    """
    home = (read_site(client).home or client.url).partition("://")[2].rstrip("/")
    keys = [client.connection.secrets()[name] for name in KEYS]
    for scheme, reason in (("https", "authorization_stripped"), ("http", "https_not_recognised")):
        signature = oauth("GET", f"{scheme}://{home}{API_PATH}{CURRENCY_PATH}", *keys)
        if client.send("GET", f"{client.url}{API_PATH}{CURRENCY_PATH}", signature).status == 200:
            return Failure(reason)
    return None
