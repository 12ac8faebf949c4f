from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured


def mail_settings(env: environ.Env) -> dict[str, Any]:
    """Django's EMAIL_* settings. A URL that discards mail counts as having none."""
    try:
        found: dict[str, Any] = env.email_url("EMAIL_URL", default="dummymail://")
    except (ImproperlyConfigured, ValueError):
        # The URL is not repeated, since it holds a password.
        raise ImproperlyConfigured(
            "EMAIL_URL must look like smtp+tls://user:password@host:587, smtp+ssl://host:465 or "
            "smtp://host:25. Percent-encode any @, / or # in the user and the password."
        ) from None
    found["EMAIL_PORT"] = found["EMAIL_PORT"] or (
        465 if found.get("EMAIL_USE_SSL") else 587 if found.get("EMAIL_USE_TLS") else 25
    )
    found["EMAIL_HOST"] = found["EMAIL_HOST"] or "localhost"
    return {**found, "EMAIL_TIMEOUT": 10, "SENDS_MAIL": ".dummy." not in found["EMAIL_BACKEND"]}
