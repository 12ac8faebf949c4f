"""Plain-text mail to the people who sign in. Shoppers are never written to."""

import logging
from smtplib import SMTPRecipientsRefused
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string

logger = logging.getLogger(__name__)


class Undelivered(Exception):
    def __init__(self, *, for_good: bool) -> None:
        super().__init__(for_good)
        self.for_good = for_good


def send_template(to: str, template: str, context: dict[str, Any]) -> None:
    """The template's first paragraph is the subject. Call this outside any transaction."""
    text = render_to_string(template, {"url": settings.COUNTERFOIL_URL, **context})
    subject, _, body = text.strip().partition("\n\n")
    headers = {"Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(" ".join(subject.split()), f"{body}\n", to=[to], headers=headers).send()
    except (OSError, ValueError) as error:
        # Only the error's type and code are kept, since its message usually has the address.
        cause = f"{type(error).__name__} {getattr(error, 'smtp_code', '')}".strip()
        logger.error("A message could not be sent (%s). Check EMAIL_URL.", cause)
        is_refused = isinstance(error, SMTPRecipientsRefused) and all(
            code >= 500 for code, _ in error.recipients.values()
        )
        raise Undelivered(for_good=is_refused) from None
