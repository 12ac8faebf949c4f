"""WooCommerce's own errors, and what a shopkeeper can do about each failure."""

from orders.connectors.failures import Declined, Failure, InDoubt


class Rejected(Declined):
    """WordPress answered with a 4xx of its own. Its words are translated, but `code` is not."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__("shop_refused", detail)
        self.status, self.code = status, code


class ServerError(InDoubt):
    """WordPress answered a write with a 5xx of its own. Some codes mean that nothing was done."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__("shop_error", detail)
        self.code = code


_KEYS = "WooCommerce > Settings > Advanced > REST API"
_ADVICE = {
    "credentials_refused": (
        f"The shop does not accept these keys for reading. Make a Read/Write key under {_KEYS}, "
        "and enter both of its parts here."
    ),
    "key_read_only": (
        "The key can only read, so coupons, refunds and cancellations will fail. Change its "
        f"permissions to Read/Write under {_KEYS}."
    ),
    "key_lacks_rights": (
        "The key belongs to a user who may not manage the shop. Make one for an administrator or "
        f"a shop manager under {_KEYS}."
    ),
    "authorization_stripped": (
        "Your web host removes the keys from our requests before WordPress sees them. Ask the "
        "host to pass the Authorization header on to PHP."
    ),
    "https_not_recognised": (
        "WordPress does not know that it is reached over HTTPS, so it ignores the keys. Ask your "
        "web host to tell PHP when a request came over HTTPS."
    ),
    "plain_permalinks": (
        "The shop's permalinks are set to Plain, which hides its API. In WordPress, open "
        "Settings > Permalinks, choose Post name, and save."
    ),
    "firewall_page": (
        "A web page answered in place of the shop. That is usually a firewall, a security plugin "
        "or a maintenance page. Have it let this server reach /wp-json/wc/."
    ),
    "woocommerce_missing": (
        "WordPress answers at this address, but WooCommerce is switched off or older than version "
        "9.0. Look under Plugins."
    ),
    "shop_not_found": "No WordPress site answers at this address. Connect the shop's home page.",
    "redirected": "The shop has moved. Disconnect, and connect the address that it has now.",
    "garbled_reply": (
        "The shop's answer cannot be read. A plugin or theme may be printing warnings into it. "
        "Ask your web host to switch off display_errors."
    ),
    "currency_mismatch": "Connect this shop to a store that has the shop's currency.",
    "throttled": "The shop's host asks for fewer requests. Try again in a minute.",
    "address_not_allowed": "This server may not reach that address. See OUTBOUND_ALLOWED_HOSTS.",
    "unreachable": "Nothing answers at this address. Check that the shop is up.",
    "tls_failed": "The shop's HTTPS certificate is not valid. Ask your web host to renew it.",
    "webhooks_refused": "The shop was read, but it refused webhooks. They need a Read/Write key.",
    "shop_refused": "The shop refused the request.",
}


def explain(failure: Failure) -> str:
    advice = _ADVICE.get(failure.reason, "The shop did not answer properly. Try again later.")
    return f"{advice} ({failure.detail})" if failure.detail else advice
