"""Reads a mailbox's INBOX, on a socket that has passed the address check. It changes nothing."""

import imaplib
import re
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from django.views.decorators.debug import sensitive_variables

from orders.connectors.failures import Declined, Failure, Unavailable
from tenants.base import outbound

MOST_BYTES_A_MAIL = 30_000_000
UNREADABLE_MAIL = "mail_not_served"
_MOST_BYTES_AN_EXCHANGE, _SECONDS_FOR_A_MAIL = 2_000_000, 120
_ENTRIES_AT_ONCE = 200
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()

_PORTS = "Port 993 usually needs TLS, and port 143 STARTTLS."
_ADVICE = {
    "address_not_allowed": (
        "The server is on a private network, or is reached without encryption. Ask whoever runs "
        "Counterfoil to add it to OUTBOUND_ALLOWED_HOSTS."
    ),
    "unreachable": "Nothing answers at that server and port. Check both with your mail provider.",
    "connection_lost": f"The server hung up, or did not answer as IMAP does. {_PORTS}",
    "bad_certificate": "The server's certificate is not valid for this name, or is not trusted.",
    "tls_failed": f"The server does not offer this kind of encryption. {_PORTS}",
    "wrong_password": (
        "The server did not accept the user name and password. Many providers want an app "
        "password here, and need IMAP to be switched on."
    ),
    UNREADABLE_MAIL: "The server lists a mail that it does not hand over.",
}


def explain(failure: Failure) -> str:
    return _ADVICE.get(failure.reason, "The server cannot open the mailbox at the moment.")


@dataclass(frozen=True)
class Entry:
    """What the server knows about a mail without opening it."""

    uid: int
    stored_at: datetime
    is_seen: bool
    is_answered: bool


class _Client(imaplib.IMAP4):
    """A socket's own timeout restarts with every byte, so each exchange has its own limits."""

    def __init__(self, line: socket.socket) -> None:
        self.sock, self._received = line, bytearray()
        self.begin_exchange()
        super().__init__()

    def begin_exchange(self, seconds: float = 0, size: int = 0) -> None:
        self._ends_at = time.monotonic() + outbound.TIMEOUT_SECONDS + seconds
        self._bytes_left = _MOST_BYTES_AN_EXCHANGE + size

    def encrypt(self, host: str) -> None:
        """Anything that was read ahead in plain text is discarded, since anyone could send it."""
        self.sock = outbound.tls_context().wrap_socket(self.sock, server_hostname=host)
        self._received.clear()
        self.capabilities = tuple(self.capability()[1][-1].decode("latin-1").upper().split())

    def open(self, *address: Any, **options: Any) -> None:
        """The socket is open already."""

    def shutdown(self) -> None:
        self.sock.close()

    def readline(self) -> bytes:
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            self._receive()
        return self.read(end + 1)

    def read(self, size: int) -> bytes:
        while len(self._received) < size:
            self._receive()
        taken = bytes(self._received[:size])
        del self._received[:size]
        return taken

    def _receive(self) -> None:
        seconds_left = self._ends_at - time.monotonic()
        if seconds_left <= 0 or self._bytes_left <= 0:
            raise TimeoutError
        self.sock.settimeout(seconds_left)
        if not (more := self.sock.recv(65536)):
            raise ConnectionResetError
        self._bytes_left -= len(more)
        self._received += more


class Inbox:
    """Every method raises a `Failure`: `Declined` if a person must change something."""

    def __init__(self, client: _Client) -> None:
        self._client = client
        with _failures():
            client.begin_exchange()
            self.count = int(_accepted(client.select("INBOX", readonly=True))[-1])
            # A UID means something only together with this.
            self.uid_validity = int(client.response("UIDVALIDITY")[1][-1])

    def entries(self, after: int, since: date | None = None) -> Iterator[Entry]:
        """Lists the mails with a UID above `after`, lowest first."""
        criteria = f"UID {after + 1}:*"
        if since:
            criteria += f" SINCE {since.day}-{_MONTHS[since.month - 1]}-{since.year}"
        with _failures():
            found = b" ".join(filter(None, self._ask("SEARCH", criteria))) if self.count else b""
            # A range up to * includes the last mail, even if its UID is below the range's start.
            uids = sorted(uid for uid in map(int, found.split()) if uid > after)
        for start in range(0, len(uids), _ENTRIES_AT_ONCE):
            yield from self._entries_of(uids[start : start + _ENTRIES_AT_ONCE])

    def newest(self) -> int | None:
        with _failures():
            return max(map(int, self._ask("SEARCH", "*")[-1].split())) if self.count else None

    def fetch(self, uid: int, size: int = MOST_BYTES_A_MAIL) -> bytes | None:
        """Returns up to `size` bytes of the mail, or None if it has been deleted meanwhile."""
        with _failures(UNREADABLE_MAIL):
            self._client.begin_exchange(_SECONDS_FOR_A_MAIL, size)
            lines = _accepted(self._client.uid("FETCH", str(uid), f"(BODY.PEEK[]<0.{size}>)"))
            if literals := [line[1] for line in lines if isinstance(line, tuple)]:
                return bytes(literals[0])
            return b"" if any(line and b'<0> ""' in line for line in lines) else None

    def _entries_of(self, uids: list[int]) -> list[Entry]:
        entries = {}
        with _failures():
            for line in self._ask("FETCH", ",".join(map(str, uids)), "(UID FLAGS INTERNALDATE)"):
                # The server may also report flags that someone else has just changed.
                if line and (stored := re.search(rb'INTERNALDATE "([^"]*)"', line)):
                    uid = int(re.findall(rb"\bUID (\d+)", line)[0])
                    flags = imaplib.ParseFlags(line)
                    entries[uid] = Entry(
                        uid,
                        parsedate_to_datetime(stored[1].decode()).astimezone(UTC),
                        rb"\Seen" in flags,
                        rb"\Answered" in flags,
                    )
        return [entries[uid] for uid in uids if uid in entries]

    def _ask(self, command: str, *arguments: str) -> list[Any]:
        self._client.begin_exchange()
        return _accepted(self._client.uid(command, *arguments))


@contextmanager
@sensitive_variables()
def open_inbox(
    host: str, port: int, security: str, username: str, password: str
) -> Iterator[Inbox]:
    try:
        line = outbound.open_socket(host, port, plain=security == "none")
    except outbound.NotDelivered as error:
        raise (Unavailable if error.reason == "unreachable" else Declined)(error.reason) from None
    client = None
    try:
        with _failures():
            if security == "tls":
                line = outbound.tls_context().wrap_socket(line, server_hostname=host)
            client = _Client(line)
            if security == "starttls":
                if "STARTTLS" not in client.capabilities or client.xatom("STARTTLS")[0] != "OK":
                    raise Declined("tls_failed")
                client.encrypt(host)
            _sign_in(client, username, password)
        yield Inbox(client)
    finally:
        if client:
            with suppress(OSError):
                client.send(b"end LOGOUT\r\n")
            client.shutdown()
        line.close()


@sensitive_variables()
def _sign_in(client: _Client, username: str, password: str) -> None:
    client.begin_exchange(outbound.TIMEOUT_SECONDS)  # Servers are slow to refuse, on purpose.
    try:
        if "AUTH=PLAIN" in client.capabilities:
            client.authenticate("PLAIN", lambda _: f"\0{username}\0{password}".encode())
        else:
            client.login('"' + re.sub(r'(["\\])', r"\\\1", username) + '"', password)
    except client.abort:
        raise
    except (client.error, UnicodeEncodeError) as error:
        if re.search(r"\[(UNAVAILABLE|LIMIT|INUSE|SERVERBUG)\]", str(error)):
            raise Unavailable("server_busy") from None
        raise Declined("wrong_password") from None


def _accepted(reply: tuple[str, list[Any]]) -> list[Any]:
    if reply[0] != "OK":
        raise Unavailable("server_busy")
    return reply[1]


@contextmanager
def _failures(reason: str = "") -> Iterator[None]:
    try:
        yield
    except Unavailable as failure:
        raise Unavailable(reason or failure.reason) from None
    except ssl.SSLCertVerificationError:
        raise Declined("bad_certificate") from None
    except (OSError, imaplib.IMAP4.error, ValueError, TypeError, IndexError) as error:
        if getattr(error, "reason", "") == "WRONG_VERSION_NUMBER":
            raise Declined("tls_failed") from None
        raise Unavailable(reason or "connection_lost") from None
