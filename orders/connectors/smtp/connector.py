"""Sends each person's mail through the shop's own mail provider."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from django.views.decorators.debug import sensitive_variables

from orders.connectors.base import Handler, Remark
from orders.connectors.instructions import Instruction, Item
from orders.connectors.mail import ADDRESS_REFUSED, SEND_MAIL, Mail, MailConnector
from orders.connectors.outcomes import Done, NotSent, Outcome, Refused, Unknown
from orders.connectors.smtp import failures, message
from orders.connectors.smtp.addresses import domain_of, wire_address
from orders.connectors.smtp.form import SmtpForm
from orders.connectors.smtp.transport import Account, Transport
from orders.connectors.upkeep import note_failures_in_a_row, pause_connection
from tenants.base import outbound

# After this many mails in a row have failed, the fault is probably ours, whatever the server says.
# An old list does have runs of dead addresses, so a refusal that says so is believed for longer.
MOST_FAILURES_IN_A_ROW, MOST_DEAD_ADDRESSES_IN_A_ROW = 5, 25
_SECONDS_AFTER_AN_OUTAGE, _SECONDS_AFTER_A_RATE_LIMIT = 15, 60


class SmtpConnector(MailConnector):
    kind = "smtp"
    label = "SMTP"
    summary = "Sends campaign mails through your mail provider. Nearly every provider offers it."
    form = SmtpForm
    required_secrets = ("password",)
    # A mail cannot be looked up, so all that are in flight when a worker dies stay unknown.
    batch_size = 1

    _transport: Transport | None = None
    _made_from: object = None
    _kept_open = False

    @property
    def address(self) -> str:
        return f"{self.connection.settings['host']}:{self.connection.settings['port']}"

    def fault_in_secrets(self) -> Remark | None:
        return super().fault_in_secrets() if self.connection.settings["username"] else None

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        outer, self._kept_open = self._kept_open, True
        try:
            yield
        finally:
            self._kept_open = outer
            if self._transport and not outer:
                self._transport.close()

    def _send_all(self, instruction: Instruction, items: Sequence[Item]) -> Mapping[int, Outcome]:
        outcomes: dict[int, Outcome] = {}
        with self.kept_open():
            transport = self._current_transport()
            paused = self.connection.paused
            rest = NotSent(paused, tried=False) if paused else None
            for item in items:
                if rest:
                    outcomes[item.receipt_id] = rest
                else:
                    mail = instruction.mails[item.receipt_id]
                    outcomes[item.receipt_id], rest = self._send(transport, mail, item.key)
        return outcomes

    handlers = {SEND_MAIL: Handler(_send_all)}

    def check(self) -> list[Remark]:
        account = self._account()
        signed_in = " and signed in" if account.username else ""
        detail = f"Reached the server{signed_in}. It accepts {account.sender} as a sender."
        remarks = [Remark("ok", "connected", detail)]
        with closing(Transport(account)) as transport:
            try:
                transport.probe(self.connection.settings["reply_to"] or account.sender)
            except (failures.Rejected, failures.Deferred) as failure:
                detail = f"Shoppers' replies may not reach you. The server said: “{failure.reply}”"
                remarks.append(Remark("warning", "replies_refused", detail))
            except failures.Failure as failure:
                return [Remark("error", failure.reason, failures.explain(failure))]
        return remarks + self.warnings_about_links()

    def _send(self, transport: Transport, mail: Mail, key: str) -> tuple[Outcome, NotSent | None]:
        """Returns this mail's outcome, and that of the rest of the batch if it must stop here."""
        if not (recipient := wire_address(mail.to)):
            return Refused("invalid_address"), None
        message_id = message.message_id(key, domain_of(transport.account.sender))
        try:
            transport.send(recipient, self._compose(mail, recipient, message_id))
        except outbound.NotDelivered as held_back:
            unsent = NotSent(held_back.reason, tried=False)
            return unsent, unsent
        except failures.Misconfigured as failure:
            unsent = self._pause(failure)
            # A mail that the server will always object to must not be first in line for ever.
            return NotSent(failure.reason, tried=failure.may_be_this_mail), unsent
        except failures.Unavailable as failure:
            is_limit = failure.reason == failures.RATE_LIMITED
            wait = _SECONDS_AFTER_A_RATE_LIMIT if is_limit else _SECONDS_AFTER_AN_OUTAGE
            return NotSent(failure.reason, wait), NotSent(failure.reason, wait, tried=False)
        except failures.Deferred as failure:
            return NotSent(failure.reason), None
        except failures.Rejected as failure:
            return Refused(failure.reason, failure.reply), self._count(failure)
        except failures.ReplyLost as failure:
            return Unknown(failure.reason, reference=message_id, final=True), self._count(failure)
        note_failures_in_a_row(self.connection, 0)
        return Done(message_id), None

    def _compose(self, mail: Mail, recipient: str, message_id: str) -> bytes:
        chosen = self.connection.settings
        sender_name = chosen["from_name"] or self.store.name
        headers = {
            "From": message.address_header(chosen["from_address"], sender_name),
            "To": message.address_header(recipient, mail.name),
            "Subject": message.text_header(mail.subject),
            "Message-ID": message_id,
        }
        if chosen["reply_to"]:
            headers["Reply-To"] = chosen["reply_to"]
        if mail.unsubscribe_url:
            headers |= message.unsubscribe_headers(mail.unsubscribe_url)
        return message.compose(headers, mail.text, mail.html)

    def _count(self, failure: failures.Failure) -> NotSent | None:
        """Pauses the connection before a fault that was not recognised can use up the list."""
        count = self.connection.failures_in_a_row + 1
        is_dead = failure.reason == ADDRESS_REFUSED
        if count >= (MOST_DEAD_ADDRESSES_IN_A_ROW if is_dead else MOST_FAILURES_IN_A_ROW):
            return self._pause(failures.Misconfigured("many_failures", failure.reply))
        note_failures_in_a_row(self.connection, count)
        return None

    def _pause(self, failure: failures.Failure) -> NotSent:
        note_failures_in_a_row(self.connection, 0)
        pause_connection(self.connection, failure.reason, failures.explain(failure))
        return NotSent(failure.reason, tried=False)

    def _current_transport(self) -> Transport:
        """The owner may have edited the connection since the last batch."""
        stored = (self.connection.settings, self.connection.encrypted_secrets)
        if self._transport and self._made_from == stored:
            return self._transport
        if self._transport:
            self._transport.close()
        self._transport, self._made_from = Transport(self._account()), stored
        return self._transport

    @sensitive_variables()
    def _account(self) -> Account:
        chosen = self.connection.settings
        return Account(
            host=chosen["host"],
            port=chosen["port"],
            security=chosen["security"],
            sender=chosen["from_address"],
            username=chosen["username"],
            password=self.connection.secrets()["password"] if chosen["username"] else "",
        )
