"""Standard Webhooks signatures. While a secret is being replaced, both sign."""

import base64
import secrets
from collections.abc import Mapping
from datetime import datetime

from django.utils import timezone
from django.views.decorators.debug import sensitive_variables


def new_signing_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


@sensitive_variables()
def signed_headers(stored: Mapping[str, str], webhook_id: str, body: str) -> dict[str, str]:
    from standardwebhooks import Webhook

    now, keys = timezone.now(), [stored["signing_secret"]]
    if "previous_until" in stored and now < datetime.fromisoformat(stored["previous_until"]):
        keys.append(stored["previous_secret"])
    return {
        "Content-Type": "application/json",
        "webhook-id": webhook_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(key).sign(webhook_id, now, body) for key in keys),
    }
