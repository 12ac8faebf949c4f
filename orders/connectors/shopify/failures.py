"""What to tell people when a call to Shopify fails."""

from orders.connectors.failures import Failure

_ADVICE = {
    "credentials_refused": (
        "Shopify refused the credentials. Check that the app is installed on this shop, and enter "
        "its client id and secret again."
    ),
    "missing_scope": (
        "Shopify denied access. Give the app the scopes that the connection check names."
    ),
    "protected_data": (
        "Shopify withholds customers' names and contact details. For an app that was made in the "
        "shop's admin, that depends on the shop's plan. Make the app in the Dev Dashboard instead, "
        "or move to a plan that includes them."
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
