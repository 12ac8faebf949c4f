"""A store's support address: IMAP to read what customers write, and SMTP to answer them."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, closing

from django.views.decorators.debug import sensitive_variables

from orders.connectors.base import Remark, RemoteConnector
from orders.connectors.failures import Failure
from orders.connectors.mailbox import imap
from orders.connectors.mailbox.form import MailboxForm, smtp_security
from orders.connectors.mailbox.headers import Headers
from orders.connectors.mailbox.vouching import verdict_of
from orders.connectors.models import ConnectionRole
from orders.connectors.outcomes import Done, NotSent, Outcome, Refused, Unknown
from orders.connectors.smtp import failures, message
from orders.connectors.smtp.addresses import wire_address
from orders.connectors.smtp.transport import Account, Transport
from orders.connectors.upkeep import pause_connection
from tenants.base import outbound

_ENOUGH_FOR_HEADERS = 100_000


class MailboxConnector(RemoteConnector):
    kind = "mailbox"
    label = "Mailbox"
    summary = "Brings mail to your support address into the inbox, and sends the replies."
    form = MailboxForm
    roles = (ConnectionRole.SUPPORT,)
    required_secrets = ("password",)

    @property
    def address(self) -> str:
        return "{smtp_host}:{smtp_port}".format(**self.connection.settings)

    @sensitive_variables()
    def inbox(self) -> AbstractContextManager[imap.Inbox]:
        chosen = self.connection.settings
        return imap.open_inbox(
            host=chosen["imap_host"],
            port=chosen["imap_port"],
            security=chosen["security"],
            username=chosen["username"],
            password=self.connection.secrets()["password"],
        )

    def send(self, to: str, text: str, headers: Mapping[str, str]) -> Outcome:
        """`headers` are made as `message.compose` needs them."""
        if not (recipient := wire_address(to)):
            return Refused("invalid_address", "The sender gave no address that takes mail.")
        sender = message.address_header(self.connection.settings["address"], self.store.name)
        content = message.compose({"From": sender, "To": recipient, **headers}, text)
        try:
            with closing(self._transport()) as transport:
                transport.send(recipient, content)
        except outbound.NotDelivered as held_back:
            return NotSent(held_back.reason, tried=False)
        except failures.Misconfigured as failure:
            if failure.may_be_this_mail:  # Anyone can write to us, and must not stop all replies.
                return Refused(failure.reason, failure.reply)
            pause_connection(self.connection, failure.reason, f"SMTP: {failures.explain(failure)}")
            return NotSent(failure.reason, tried=False)
        except failures.Rejected as failure:
            return Refused(failure.reason, failure.reply)
        except failures.ReplyLost as failure:
            return Unknown(failure.reason, final=True)
        except failures.Failure as failure:
            return NotSent(failure.reason)
        return Done()

    def check(self) -> list[Remark]:
        return [*self._check_reading(), self._check_sending()]

    def _check_reading(self) -> list[Remark]:
        try:
            with self.inbox() as inbox:
                uid = inbox.newest()
                newest = inbox.fetch(uid, _ENOUGH_FOR_HEADERS) if uid else None
        except Failure as failure:
            return [Remark("error", failure.reason, f"IMAP: {imap.explain(failure)}")]
        opened = Remark("ok", "connected", "IMAP: Signed in and opened the inbox.")
        return [opened, *self._warnings_about_senders(newest)]

    def _warnings_about_senders(self, newest: bytes | None) -> list[Remark]:
        ours = self.connection.settings["authserv_id"]
        named = verdict_of(Headers(newest or b"")).server[:253]
        if ours and (newest is None or named == ours):
            return []
        detail = "No sender counts as verified, so a person approves every request."
        if ours:
            detail = f"The newest mail was not checked by {ours}, so its sender is not verified."
        if named:
            detail += f" That mail names {named}." if ours else f" The newest mail names {named}."
            detail += " If this is your own mail server, enter it as its name."
        return [Remark("warning", "senders_not_verified", detail)]

    def _check_sending(self) -> Remark:
        address = self.connection.settings["address"]
        try:
            with closing(self._transport()) as transport:
                transport.probe(address)
        except (failures.Rejected, failures.Deferred) as failure:
            detail = f"SMTP: Mail to {address} may not arrive. The server said: “{failure.reply}”"
            return Remark("warning", "replies_refused", detail)
        except failures.Failure as failure:
            return Remark("error", failure.reason, f"SMTP: {failures.explain(failure)}")
        return Remark("ok", "connected", f"SMTP: The server accepts {address} as a sender.")

    @sensitive_variables()
    def _transport(self) -> Transport:
        chosen = self.connection.settings
        account = Account(
            host=chosen["smtp_host"],
            port=chosen["smtp_port"],
            security=smtp_security(chosen),
            sender=chosen["address"],
            username=chosen["username"],
            password=self.connection.secrets()["password"],
            must_sign_in=False,
        )
        return Transport(account)
