"""Counts that every process shares: in Redis if there is one, else in the home folder.

Django's caches would not do. Only the Redis one counts atomically, and it fails in an outage.
"""

import logging
import math
import os
import shutil
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.conf import settings
from django.utils.crypto import salted_hmac

logger = logging.getLogger(__name__)

_REDIS_TIMEOUT_SECONDS = 0.5
_REDIS_REST_SECONDS = 10
# This is one command with one reply, where a transaction would be four.
_COUNT = "local n = redis.call('INCR', KEYS[1]) redis.call('EXPIRE', KEYS[1], ARGV[1]) return n"


@dataclass(frozen=True)
class Rate:
    """Allows each subject at most `limit` in each fixed window of `seconds`."""

    name: str
    limit: int
    seconds: int

    @classmethod
    def parse(cls, name: str, text: str) -> "Rate":
        """Reads a rate such as 100/second."""
        limit, _, period = text.partition("/")
        return cls(name, int(limit), {"second": 1, "minute": 60, "hour": 3600}[period])

    def spend(self, *subject: object) -> int:
        """Counts one. Returns 0 if that is within the limit, else the seconds to wait."""
        key, ends = self._counter(subject)
        shared = _redis(settings.RATES_REDIS_URL)
        count = (shared and shared.add(key, self.seconds)) or _add_in_folder(key, ends)
        return 0 if count <= self.limit else max(1, math.ceil(ends - time.time()))

    def forget(self, *subject: object) -> None:
        key, ends = self._counter(subject)
        if shared := _redis(settings.RATES_REDIS_URL):
            shared.forget(key)
        (_folder(ends) / key).unlink(missing_ok=True)

    def _counter(self, subject: tuple[object, ...]) -> tuple[str, int]:
        ends = (int(time.time()) // self.seconds + 1) * self.seconds
        # The hash is keyed, so that no address is stored and installations can share a Redis.
        digest = salted_hmac(f"rate {self.name}", repr(subject), algorithm="sha256").hexdigest()
        return f"rate-{ends}-{digest[:32]}", ends


class _Redis:
    """Counts in Redis. After a failure it is skipped for a while, so requests do not wait."""

    def __init__(self, url: str) -> None:
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        self._client = redis.Redis.from_url(
            url,
            socket_timeout=_REDIS_TIMEOUT_SECONDS,
            socket_connect_timeout=_REDIS_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self._failure = redis.RedisError
        self._resting_until = 0.0

    def add(self, key: str, seconds: int) -> int:
        """Returns the new count, or 0 if Redis is down."""
        return self._run("EVAL", _COUNT, 1, key, seconds + 1)

    def forget(self, key: str) -> None:
        self._run("DEL", key)

    def _run(self, *command: object) -> int:
        if time.monotonic() < self._resting_until:
            return 0
        try:
            return int(self._client.execute_command(*command))
        except self._failure as error:
            logger.warning("Redis is unreachable, so this machine counts rates alone: %s", error)
            self._resting_until = time.monotonic() + _REDIS_REST_SECONDS
            return 0


@cache
def _redis(url: str) -> _Redis | None:
    return _Redis(url) if url else None


def _folder(ends: int) -> Path:
    return Path(settings.RATES_FOLDER, str(ends))


def _add_in_folder(key: str, ends: int) -> int:
    """A count is a file's length. Appending is atomic, so no process waits for a lock."""
    folder = _folder(ends)
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        for other in folder.parent.iterdir():
            # The minute's grace is for a request that began to count just before its period ended.
            if other.name.isdigit() and int(other.name) < time.time() - 60:
                shutil.rmtree(other, ignore_errors=True)
    file = os.open(folder / key, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(file, b".")
        return os.lseek(file, 0, os.SEEK_CUR)
    finally:
        os.close(file)
