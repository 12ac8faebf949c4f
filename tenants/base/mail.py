"""Plain-text mail to the people who sign in. Shoppers are never written to."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from smtplib import SMTPRecipientsRefused, SMTPResponseException
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.template.loader import render_to_string

logger = logging.getLogger(__name__)


class Undelivered(Exception):
    def __init__(self, *, for_good: bool, may_have_arrived: bool) -> None:
        super().__init__(for_good)
        self.for_good, self.may_have_arrived = for_good, may_have_arrived


def send_template(
    to: str, template: str, context: dict[str, Any], files: Sequence[tuple[str, str, str]] = ()
) -> None:
    """The template's first paragraph is the subject. Call this outside any transaction.

    Each of `files` is a name, its content and its media type.
    """
    text = render_to_string(template, {"url": settings.COUNTERFOIL_URL, **context})
    subject, _, body = text.strip().partition("\n\n")
    headers = {"Auto-Submitted": "auto-generated"}
    message = EmailMessage(
        " ".join(subject.split()), f"{body}\n", to=[to], headers=headers, attachments=files
    )
    server, is_open = get_connection(), False
    try:
        server.open()
        is_open = True
        server.send_messages([message])
    except (OSError, ValueError) as error:
        # Only the error's type and code are kept, since its message usually has the address.
        cause = f"{type(error).__name__} {getattr(error, 'smtp_code', '')}".strip()
        logger.error("A message could not be sent (%s). Check EMAIL_URL.", cause)
        is_refused = isinstance(error, SMTPRecipientsRefused) and all(
            code >= 500 for code, _ in error.recipients.values()
        )
        is_unsent = isinstance(error, SMTPRecipientsRefused | SMTPResponseException | ValueError)
        raise Undelivered(for_good=is_refused, may_have_arrived=is_open and not is_unsent) from None
    finally:
        # A fault while saying goodbye does not undo a message that was accepted.
        with suppress(OSError):
            server.close()
