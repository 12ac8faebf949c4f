"""Bounded retries of a model call that failed before it said anything."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from agents.harness.types import ModelError

T = TypeVar("T")


@dataclass(frozen=True)
class Retries:
    attempts: int = 3
    first_wait: float = 1
    longest_wait: float = 60
    # Spreads out the runs that one outage failed together.
    jitter: Callable[[], float] = random.random

    def call(
        self,
        attempt: Callable[[], T],
        sleep: Callable[[float], None],
        seconds_left: Callable[[], float],
    ) -> T:
        for failures in range(self.attempts - 1):
            try:
                return attempt()
            except ModelError as error:
                backoff = self.first_wait * 2**failures * (1 + self.jitter()) / 2
                wait = max(backoff, error.retry_after or 0)
                if not error.transient or wait > self.longest_wait or wait >= seconds_left():
                    raise
                sleep(wait)
        return attempt()
