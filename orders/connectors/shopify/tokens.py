"""Access tokens. One is kept with the connection's secrets, so that every worker shares it."""

import json
import time

from django.views.decorators.debug import sensitive_variables

from orders.connectors.failures import Unavailable
from orders.connectors.models import Connection
from orders.connectors.shopify.form import origin_of
from orders.connectors.upkeep import pause_connection, store_secrets
from tenants.base import outbound
from tenants.base.digests import digest_of

RENEW_EARLY_SECONDS = 300
SHOP_UNAVAILABLE = (402, 404, 423)


@sensitive_variables()
def access_token(connection: Connection, *, renew: bool = False) -> str:
    secrets = connection.secrets()
    client_id = connection.settings.get("client_id")
    if not secrets.get("client_secret" if client_id else "access_token"):
        raise credentials_refused(connection)
    if not client_id:
        return secrets["access_token"]

    # A stored token is used only until it expires or the credentials change.
    issued_for = digest_of([client_id, secrets["client_secret"]])
    is_good = secrets.get("token_for") == issued_for and time.time() < float(secrets["token_until"])
    if is_good and not renew:
        return secrets["token"]
    token, lifetime = _grant(connection, client_id, secrets["client_secret"])
    until = time.time() + max(lifetime - RENEW_EARLY_SECONDS, lifetime / 2)
    store_secrets(connection, token=token, token_for=issued_for, token_until=str(until))
    return token


def credentials_refused(connection: Connection) -> Unavailable:
    pause_connection(connection, "credentials_refused")
    return Unavailable("credentials_refused")


@sensitive_variables()
def _grant(connection: Connection, client_id: str, secret: str) -> tuple[str, float]:
    asked = {"grant_type": "client_credentials", "client_id": client_id, "client_secret": secret}
    try:
        reply = outbound.request(
            "POST",
            f"{origin_of(connection.settings['shop'])}/admin/oauth/access_token",
            body=json.dumps(asked).encode(),
            headers={"Content-Type": "application/json", "Accept": "application/json"},
        )
    except outbound.OutboundError as error:
        raise Unavailable(error.reason) from None
    if reply.status in (400, 401, 403):
        raise credentials_refused(connection)
    if reply.status in SHOP_UNAVAILABLE:
        raise Unavailable("shop_unavailable", f"HTTP {reply.status}")
    try:
        granted = reply.json()
        return granted["access_token"], float(granted.get("expires_in") or 3600)
    except (TypeError, KeyError, ValueError):
        raise Unavailable("shop_error", f"HTTP {reply.status}") from None
