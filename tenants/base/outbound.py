"""HTTP, and sockets for other protocols, to addresses that tenants supply.

A name is resolved once, and the address that was checked is the one connected to. Redirects are
never followed and no proxy is used. Each request has a connection of its own, so a failure is
either `NotDelivered` (no byte of it left) or `ReplyLost` (it may have taken effect).
"""

import json
import math
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import Any

from django.utils import timezone

from tenants.base.refusals import Refusal
from tenants.base.targets import Target, host_target, resolve, url_target

# This limit applies to connecting, and again to the whole exchange, however slow the reply.
TIMEOUT_SECONDS = 10.0
MAX_REPLY_BYTES = 20_000_000
_LONGEST_RETRY_AFTER = 3600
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

    @property
    def retry_after(self) -> float:
        return retry_after(self.headers)


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a reply asks us to wait, or 0. Shopify sends them with a fraction."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return min(float(value), _LONGEST_RETRY_AFTER)
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(value)
        wait = moment.replace(tzinfo=moment.tzinfo or UTC) - timezone.now()
        return min(max(0, wait.total_seconds()), _LONGEST_RETRY_AFTER)
    return 0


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


def require_time() -> None:
    if seconds_left() <= 0:
        raise NotDelivered(OUT_OF_TIME)


def require_permission() -> None:
    """Applies `sending_until` and `sending_while`. Call it before each message on a socket."""
    require_time()
    if not _is_allowed.get()():
        raise NotDelivered(WITHHELD)


def check_address(url: str) -> None:
    """Validates an address for a form. Each request checks again, since DNS can change."""
    _check(url_target(url))


def is_listed(url: str) -> bool:
    """Whether the operator has named the address's host in OUTBOUND_ALLOWED_HOSTS."""
    try:
        return url_target(url).trusted
    except Refusal:
        return False


def check_host(host: str, port: int, *, plain: bool) -> None:
    """Validates for a form what `open_socket` will be given."""
    _check(host_target(host, port, plain))


def open_socket(host: str, port: int, *, plain: bool) -> socket.socket:
    """Unless it is `plain`, the caller must wrap it with `tls_context` before it sends anything."""
    with _connecting():
        return _connect(host_target(host, port, plain))


def request(
    method: str, url: str, *, body: bytes | None = None, headers: Mapping[str, str] | None = None
) -> Reply:
    require_permission()
    with _connecting():
        target = url_target(url)
        line = _connect(target)
        if target.tls:
            line = tls_context().wrap_socket(line, server_hostname=target.host)

    connection = HTTPConnection(target.host, target.port)
    connection.default_port, connection.sock = (443 if target.tls else 80), line
    with closing(connection), _cut_off_in_time(line) as was_cut:
        require_time()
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


def _check(target: Target) -> None:
    try:
        resolve(target)
    except OSError:
        raise Refusal("unknown_host", "That host name cannot be found. Check it.") from None


@contextmanager
def _connecting() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise NotDelivered("address_not_allowed") from None
    except ssl.SSLError:
        raise NotDelivered("tls_failed") from None
    except OSError:
        raise NotDelivered("unreachable") from None


def _connect(target: Target) -> socket.socket:
    return socket.create_connection((resolve(target), target.port), TIMEOUT_SECONDS)


@cache
def tls_context() -> ssl.SSLContext:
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
