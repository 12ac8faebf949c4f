"""What a connector in the mail role is given, and what it tells the step that calls it."""

import ipaddress
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import date
from typing import ClassVar
from urllib.parse import urlsplit

from django.conf import settings

from orders.connectors.base import Remark, RemoteConnector
from orders.connectors.models import ConnectionRole

# The kind of instruction. Its `mails` holds a `Mail` for each item, by the item's `receipt_id`.
SEND_MAIL = "send_mail"
# The reason of a `Refused` when the address itself takes no mail. No other reason suppresses it.
ADDRESS_REFUSED = "address_refused"
# The reason of a `Refused` when the other system knows of an opt-out. The connector has stored it.
NO_CONSENT = "no_consent"
# The reason of a `NotSent` that is about this one mail. With any other, the connection is at fault.
DEFERRED = "deferred"
NO_PUBLIC_ADDRESS = "no_public_address"

_PRIVATE_ENDINGS = (
    *(".localhost", ".local", ".localdomain", ".internal", ".intranet", ".lan", ".home"),
    *(".corp", ".home.arpa", ".test", ".invalid"),
)


@dataclass(frozen=True, kw_only=True)
class Mail:
    """One person's mail, ready to send, and the facts that went into it."""

    to: str
    name: str = ""
    first_name: str = ""
    subject: str
    text: str
    html: str = ""
    unsubscribe_url: str = ""
    code: str = ""
    offer: str = ""  # in words, such as "10% off"
    expires_on: date | None = None  # the code's last day
    campaign: str = ""
    arm: str = ""


class MailConnector(RemoteConnector):
    roles: ClassVar[tuple[ConnectionRole, ...]] = (ConnectionRole.MAIL,)
    # True when the other system puts an unsubscribe link of its own in each mail.
    adds_unsubscribe_link: ClassVar[bool] = False

    @property
    def postal_address(self) -> str:
        """For the foot of each mail. It is blank where the other system adds its own."""
        return str(self.connection.settings.get("postal_address", ""))

    @property
    def mails_per_minute(self) -> int | None:
        """The pace that the caller must keep, if the owner has set one."""
        pace: int | None = self.connection.settings.get("mails_per_minute")
        return pace

    @property
    def has_dead_links(self) -> bool:
        """Whether a shopper who got a mail would have no way to unsubscribe."""
        return not (self.adds_unsubscribe_link or links_are_public())

    def warnings_about_links(self) -> list[Remark]:
        """For the end of a check that has passed."""
        detail = (
            "Mails to shoppers will be held, since they could not open an unsubscribe link at "
            f"{settings.COUNTERFOIL_URL}. Ask whoever runs Counterfoil to set COUNTERFOIL_URL to "
            "its public https:// address. Test mails, and mails to example.com, go without it."
        )
        return [Remark("warning", NO_PUBLIC_ADDRESS, detail)] if self.has_dead_links else []

    def kept_open(self) -> AbstractContextManager[object]:
        """Calls of `perform` inside it may share one network connection."""
        return nullcontext()


def links_are_public() -> bool:
    """Whether COUNTERFOIL_URL is an HTTPS address that a shopper could reach, going by its name."""
    parts = urlsplit(settings.COUNTERFOIL_URL)
    host = (parts.hostname or "").rstrip(".")
    try:
        is_public = ipaddress.ip_address(host).is_global
    except ValueError:
        is_public = "." in host and not host.endswith(_PRIVATE_ENDINGS)
    return is_public and parts.scheme == "https"
