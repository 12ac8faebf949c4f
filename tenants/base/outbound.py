"""HTTP to addresses that tenants supply.

A name is resolved once, and the address that was checked is the one connected to. Redirects are
never followed and no proxy is used. Each request has a connection of its own, so a failure is
either `NotDelivered` (no byte of it left) or `ReplyLost` (it may have taken effect).
"""

import json
import math
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from django.conf import settings

from tenants.base.refusals import Refusal

# This limit applies to connecting, and again to the whole exchange, however slow the reply.
TIMEOUT_SECONDS = 10.0
MAX_REPLY_BYTES = 20_000_000
OUT_OF_TIME, WITHHELD = "out_of_time", "withheld"
# With these reasons our own side held the request back, which says nothing about the other side.
NOT_ATTEMPTED = (OUT_OF_TIME, WITHHELD)

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
_is_allowed: ContextVar[Callable[[], bool]] = ContextVar("is_allowed", default=lambda: True)


class OutboundError(Exception):
    """Holds only a short code: the address or the request may contain a secret."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class NotDelivered(OutboundError):
    """Nothing was sent: `address_not_allowed`, `unreachable`, `tls_failed`, or not attempted."""


class ReplyLost(OutboundError):
    """The request may have taken effect. The code is `no_reply` or `reply_too_large`."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # by lower-case name
    body: bytes = field(repr=False)

    def json(self) -> Any:
        """None when the body is not JSON."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None


class _Target(NamedTuple):
    host: str
    port: int
    path: str
    tls: bool
    trusted: bool  # named by the operator


@contextmanager
def sending_until(moment: float) -> Iterator[None]:
    """No request inside leaves after this Unix time, even from a process that was paused."""
    token = _deadline.set(min(moment, _deadline.get()))
    try:
        yield
    finally:
        _deadline.reset(token)


@contextmanager
def sending_while(is_allowed: Callable[[], bool]) -> Iterator[None]:
    """Calls `is_allowed` before each request inside, and withholds the request if it says no."""
    token = _is_allowed.set(is_allowed)
    try:
        yield
    finally:
        _is_allowed.reset(token)


def seconds_left() -> float:
    return _deadline.get() - time.time()


def check_address(url: str) -> None:
    """Validates an address for a form. Each request checks again, since DNS can change."""
    try:
        _resolve(_parse(url))
    except OSError:
        raise Refusal("unknown_host", "That host name cannot be found. Check it.") from None


def request(
    method: str, url: str, *, body: bytes | None = None, headers: Mapping[str, str] | None = None
) -> Reply:
    _require_time()
    if not _is_allowed.get()():
        raise NotDelivered(WITHHELD)
    try:
        target = _parse(url)
        line = _connect(target)
    except Refusal:
        raise NotDelivered("address_not_allowed") from None
    except ssl.SSLError:
        raise NotDelivered("tls_failed") from None
    except OSError:
        raise NotDelivered("unreachable") from None

    connection = HTTPConnection(target.host, target.port)
    connection.default_port, connection.sock = (443 if target.tls else 80), line
    with closing(connection), _cut_off_in_time(line) as was_cut:
        _require_time()
        try:
            connection.request(
                method, target.path, body, {"User-Agent": "Counterfoil", **(headers or {})}
            )
            with connection.getresponse() as response:
                content = response.read(MAX_REPLY_BYTES + 1)
        except (OSError, HTTPException):
            raise ReplyLost("no_reply") from None
    if len(content) > MAX_REPLY_BYTES:
        raise ReplyLost("reply_too_large")
    if was_cut.is_set() or response.length:  # `length` counts the bytes not yet received.
        raise ReplyLost("no_reply")
    return Reply(response.status, {k.lower(): v for k, v in response.getheaders()}, content)


def _require_time() -> None:
    if seconds_left() <= 0:
        raise NotDelivered(OUT_OF_TIME)


def _parse(url: str) -> _Target:
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        host = ""
    if not host or parts.scheme not in ("http", "https") or not url.isprintable() or " " in url:
        raise Refusal("invalid_address", "Give an address such as https://example.com/hook.")
    if parts.username is not None:
        raise Refusal("invalid_address", "Leave the user name and password out of the address.")
    name = f"[{host}]" if ":" in host else host
    allowed = {entry.strip().lower() for entry in settings.OUTBOUND_ALLOWED_HOSTS}
    trusted = bool(allowed & {name, f"{name}:{port}"})
    if parts.scheme == "http" and not trusted:
        raise _not_allowed("Use an https:// address")
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return _Target(host, port, quote(path, "%/?&=:@+,;!$'()*[]"), parts.scheme == "https", trusted)


def _resolve(target: _Target) -> str:
    from requests_hardened.ip_filter import (  # type: ignore[import-untyped]
        InvalidIPAddress,
        get_ip_address,
    )

    if target.trusted:
        return target.host
    with suppress(InvalidIPAddress):
        address, _ = get_ip_address(target.host, target.port, allow_loopback=False)
        wraps_another = getattr(address, "sixtofour", None) or getattr(address, "teredo", None)
        if not (address.is_reserved or wraps_another or getattr(address, "is_site_local", False)):
            return str(address)
    raise _not_allowed("That address is on a private network. Use a public one")


def _not_allowed(advice: str) -> Refusal:
    return Refusal(
        "address_not_allowed",
        f"{advice}, or ask whoever runs this server to add the host to OUTBOUND_ALLOWED_HOSTS.",
    )


def _connect(target: _Target) -> socket.socket:
    line = socket.create_connection((_resolve(target), target.port), TIMEOUT_SECONDS)
    return _tls().wrap_socket(line, server_hostname=target.host) if target.tls else line


@cache
def _tls() -> ssl.SSLContext:
    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())  # Some systems ship no roots of their own.
    return context


@contextmanager
def _cut_off_in_time(line: socket.socket) -> Iterator[threading.Event]:
    """Enforces the deadline on a socket, whose own timeout restarts with every byte."""
    was_cut = threading.Event()

    def cut() -> None:
        was_cut.set()
        with suppress(OSError):
            socket.socket.shutdown(line, socket.SHUT_RDWR)

    timer = threading.Timer(TIMEOUT_SECONDS, cut)
    timer.daemon = True
    timer.start()
    try:
        yield was_cut
    finally:
        timer.cancel()
