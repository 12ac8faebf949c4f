"""Sizes the transactions of a long job: large ones are quicker, but others wait for their locks."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from django.db import connection

# SQLite's one lock holds up every write, a write-stop too. PostgreSQL's holds up only sales.
_SECONDS = {"sqlite": 0.6, "postgresql": 2.5}
_MOST_GROWTH = 3


class Pace:
    def __init__(self, least: int, most: int) -> None:
        self.size = self._least = least
        self._most = max(least, most)
        self._seconds = _SECONDS[connection.vendor]

    @contextmanager
    def timing(self, size: int) -> Iterator[None]:
        """Times a transaction of this size, and sets the size of the next."""
        started = perf_counter()
        yield
        fits = size * self._seconds / max(perf_counter() - started, 1e-9)
        self.size = int(max(self._least, min(self._most, fits, size * _MOST_GROWTH)))
