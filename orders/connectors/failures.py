"""How a call to another system can go wrong. What matters is whether it may have had an effect."""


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
