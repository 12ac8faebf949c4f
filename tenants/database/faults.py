from typing import NamedTuple


class GuardFault(NamedTuple):
    """A trigger, policy or key that is not as it should be, and the SQL that restores it."""

    text: str
    repair: tuple[str, ...]
