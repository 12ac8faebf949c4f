"""How a call to Shopify can go wrong. What matters is whether it may have taken effect."""


class Failure(Exception):
    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason, self.detail = reason, detail[:500]


class Unavailable(Failure):
    """It had no effect, and may work later."""

    def __init__(self, reason: str, detail: str = "", retry_in: float = 0) -> None:
        super().__init__(reason, detail)
        self.retry_in = retry_in


class Declined(Failure):
    """It had no effect, and would be declined again."""


class InDoubt(Failure):
    """A mutation may have taken effect."""


_ADVICE = {
    "credentials_refused": (
        "Shopify refused the credentials. Check that the app is installed on this shop, and enter "
        "its client id and secret again."
    ),
    "missing_scope": (
        "Shopify denied access. Give the app the scopes that the connection check names, and "
        "switch on its access to protected customer data."
    ),
    "shop_unavailable": "The shop does not exist, or is frozen or locked. Look at its admin.",
    "throttled": "Shopify's rate limit is used up. Try again in a minute.",
    "address_not_allowed": "This server may not reach that address. See OUTBOUND_ALLOWED_HOSTS.",
    "currency_mismatch": "Connect this shop to a store that has the shop's currency.",
    "request_rejected": "Shopify rejected the request. Its API may have changed.",
    "webhooks_refused": "The shop was read, but it refused webhooks. Check COUNTERFOIL_URL.",
    "query_too_costly": "Shopify rejected even the smallest page as too costly.",
}


def explain(failure: Failure) -> str:
    advice = _ADVICE.get(failure.reason, "Shopify did not answer properly. Try again later.")
    return f"{advice} ({failure.detail})" if failure.detail else advice
