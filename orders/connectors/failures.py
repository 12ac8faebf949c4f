"""How a call to another system can go wrong. What matters is whether it may have had an effect."""

from collections.abc import Iterator
from contextlib import contextmanager

from tenants.base import outbound


class Failure(Exception):
    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason, self.detail = reason, detail[:500]


class Unavailable(Failure):
    """It had no effect, and may work later."""

    def __init__(self, reason: str, detail: str = "", retry_in: float = 0) -> None:
        super().__init__(reason, detail)
        self.retry_in = retry_in


class Declined(Failure):
    """It had no effect, and would be declined again."""


class InDoubt(Failure):
    """A write may have taken effect."""


@contextmanager
def network_failures() -> Iterator[None]:
    """Raises a `Failure` for a request that did not arrive, or whose reply was lost."""
    try:
        yield
    except outbound.NotDelivered as error:
        raise Unavailable(error.reason) from None
    except outbound.ReplyLost as error:
        raise InDoubt(error.reason) from None
