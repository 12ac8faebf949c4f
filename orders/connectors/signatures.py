"""Checks the signature that a shop puts on its webhooks."""

import base64
import hmac

from django.views.decorators.debug import sensitive_variables

from orders.connectors.models import Connection
from tenants.base.refusals import Conflict


@sensitive_variables()
def is_signed(connection: Connection, secret_name: str, body: bytes, signature: str) -> bool:
    """Whether it is the body's HMAC-SHA256 in base 64. Without a readable secret, nothing is."""
    try:
        secret = connection.secrets().get(secret_name)
    except Conflict:
        return False
    if not secret:
        return False
    expected = base64.b64encode(hmac.digest(secret.encode(), body, "sha256"))
    return hmac.compare_digest(expected, signature.encode())
