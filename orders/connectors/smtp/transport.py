"""Hands mails to an SMTP server, over one connection that is opened again when it drops.

SMTP has no idempotency. Until the dot that ends a mail's content, nothing has been sent. If the
reply to that dot is lost, the mail may have gone, and it is never sent again from here.
"""

import ssl
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from django.views.decorators.debug import sensitive_variables

from orders.connectors.smtp.addresses import domain_of
from orders.connectors.smtp.client import Client
from orders.connectors.smtp.failures import (
    Failure,
    Misconfigured,
    Rejected,
    ReplyLost,
    Stage,
    Unavailable,
    failure_of,
)
from tenants.base import outbound


@dataclass(frozen=True)
class Account:
    host: str
    port: int
    security: str  # starttls, tls or none
    sender: str  # from `wire_address`, as is every recipient
    username: str = ""
    password: str = field(default="", repr=False)
    # If this is False, the user name is for a server that asks for it, and a relay need not.
    must_sign_in: bool = True


class Transport:
    """Connects when it is first needed. Call `close` at the end."""

    def __init__(self, account: Account) -> None:
        self.account = account
        self._client: Client | None = None

    def send(self, recipient: str, content: bytes) -> None:
        """Raises a `Failure`, or `outbound.NotDelivered` if our own side held the mail back."""
        outbound.require_permission()
        was_open = self._client is not None
        try:
            self._send(recipient, content)
        except Unavailable:
            if not was_open:
                raise
            # Servers end a connection that was idle, or that has carried many mails.
            self._send(recipient, content)

    def probe(self, recipient: str) -> None:
        """Goes as far as naming the recipient, and sends nothing."""
        with self._session() as client:
            self._name_parties(client, recipient)
            client.rset()

    def close(self) -> None:
        if self._client:
            with suppress(OSError):
                self._client.putcmd("QUIT")
        self._drop()

    def _send(self, recipient: str, content: bytes) -> None:
        outbound.require_time()
        with self._session() as client:
            self._name_parties(client, recipient)
            _expect(Stage.CONTENT, client.docmd("DATA"), 354)
            outbound.require_time()
            client.begin_exchange()
            lines = content.removesuffix(b"\r\n").replace(b"\n.", b"\n..")
            try:
                client.send(lines + b"\r\n.\r\n")
                code, text = client.getreply()
            except OSError:
                raise ReplyLost("no_reply") from None
            if 400 <= code < 600:
                raise failure_of(Stage.CONTENT, code, text)
            if not 200 <= code < 300:
                raise ReplyLost("no_reply")

    def _name_parties(self, client: Client, recipient: str) -> None:
        sender, option = self.account.sender, ""
        if not recipient.isascii():
            if not client.has_extn("smtputf8"):
                raise Rejected("needs_smtputf8")
            option = " SMTPUTF8"
        _expect(Stage.SENDER, client.docmd("MAIL", f"FROM:<{sender}>{option}"), 250)
        _expect(Stage.RECIPIENT, client.docmd("RCPT", f"TO:<{recipient}>"), 250, 251, 252)

    @contextmanager
    def _session(self) -> Iterator[Client]:
        """After a failure, the connection is either ready for the next mail or closed."""
        try:
            if self._client:
                self._client.begin_exchange()
            yield self._client or self._open()
        except OSError:  # smtplib's own errors are among these.
            self._drop()
            raise Unavailable("connection_lost") from None
        except (Misconfigured, Unavailable, ReplyLost, outbound.NotDelivered):
            self._drop()
            raise
        except Failure:
            self._reset()
            raise

    def _open(self) -> Client:
        account = self.account
        try:
            line = outbound.open_socket(
                account.host, account.port, plain=account.security == "none"
            )
        except outbound.NotDelivered as error:
            is_passing = error.reason == "unreachable"
            raise (Unavailable if is_passing else Misconfigured)(error.reason) from None
        client = self._client = Client(line, domain_of(account.sender))
        if account.security == "tls":
            _encrypt(client, account.host)
        _expect(Stage.GREETING, client.getreply(), 220)
        _expect(Stage.GREETING, client.ehlo(), 250)
        if account.security == "starttls":
            if not client.has_extn("starttls"):
                raise Misconfigured("tls_failed")
            _expect(Stage.GREETING, client.docmd("STARTTLS"), 220)
            _encrypt(client, account.host)
            _expect(Stage.GREETING, client.ehlo(), 250)
        if account.username and (account.must_sign_in or client.has_extn("auth")):
            _sign_in(client, account)
        return client

    def _reset(self) -> None:
        with suppress(OSError):
            if self._client and self._client.rset()[0] == 250:
                return
        self._drop()

    def _drop(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


def _expect(stage: Stage, reply: tuple[int, bytes], *codes: int) -> None:
    if reply[0] not in codes:
        raise failure_of(stage, *reply)


def _encrypt(client: Client, host: str) -> None:
    try:
        client.encrypt(host)
    except ssl.SSLCertVerificationError:
        raise Misconfigured("bad_certificate") from None
    except ssl.SSLEOFError:
        raise Unavailable("connection_lost") from None
    except ssl.SSLError:
        raise Misconfigured("tls_failed") from None


@sensitive_variables()
def _sign_in(client: Client, account: Account) -> None:
    """smtplib's `login` takes only ASCII, and tries a wrong password with every mechanism."""
    offered = client.esmtp_features.get("auth", "").upper().split()
    username, password = account.username.encode(), account.password.encode()
    if "PLAIN" in offered:
        mechanism, answers = "PLAIN", [b"\0".join((b"", username, password))]
    elif "LOGIN" in offered:
        mechanism, answers = "LOGIN", [username, password]
    else:
        raise Misconfigured("sign_in_not_offered")
    reply = client.docmd("AUTH", mechanism)
    for answer in answers:
        _expect(Stage.SIGN_IN, reply, 334)
        reply = client.docmd(b64encode(answer).decode())
    _expect(Stage.SIGN_IN, reply, 235)
