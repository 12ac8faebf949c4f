"""`smtplib`, on a socket that has passed the address check, and with a limit on every exchange."""

import io
import smtplib
import socket
import time
from typing import Any

from tenants.base import outbound

_MOST_BYTES_AN_EXCHANGE = 100_000


class Client(smtplib.SMTP):
    def __init__(self, line: socket.socket, our_name: str) -> None:
        super().__init__(local_hostname=our_name)
        self.sock, self.command_encoding = line, "utf-8"
        self.begin_exchange()

    def begin_exchange(self) -> None:
        """A socket's own timeout restarts with every byte, so a slow server could hold a worker."""
        self._ends_at = time.monotonic() + outbound.TIMEOUT_SECONDS
        self._bytes_left = _MOST_BYTES_AN_EXCHANGE
        if self.sock:
            self.sock.settimeout(outbound.TIMEOUT_SECONDS)

    def encrypt(self, host: str) -> None:
        """Anything that was read ahead in plain text is discarded, since anyone could send it."""
        assert self.sock
        self.sock = outbound.tls_context().wrap_socket(self.sock, server_hostname=host)
        self.file = None

    def getreply(self) -> tuple[int, bytes]:
        self.file = self.file or io.BufferedReader(_Replies(self))
        return super().getreply()

    def receive_into(self, buffer: Any) -> int:
        seconds_left = self._ends_at - time.monotonic()
        if not self.sock or seconds_left <= 0 or self._bytes_left <= 0:
            raise TimeoutError
        self.sock.settimeout(seconds_left)
        count = self.sock.recv_into(buffer)
        self._bytes_left -= count
        return count


class _Replies(io.RawIOBase):
    def __init__(self, client: Client) -> None:
        self._client = client

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._client.receive_into(buffer)
