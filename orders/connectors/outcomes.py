"""What became of one item. A reason is a stable code of up to 40 characters."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Done:
    reference: str = ""  # the other system's id for what it did
    # These go on the receipt, where what was done differs from what its reader would assume.
    reason: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Refused:
    """It certainly had no effect, and trying again would not help."""

    reason: str
    detail: str = ""  # the other system's own words


@dataclass(frozen=True)
class NotSent:
    """It certainly had no effect, and is worth trying later."""

    reason: str
    retry_in: float = 0  # seconds, when the other side has named a time
    # This is False if the item was never attempted, so that it does not use up a try.
    tried: bool = True


@dataclass(frozen=True)
class Unknown:
    """It may have taken effect. It is looked up a few times, and then a person decides."""

    reason: str = "no_reply"
    detail: str = ""
    reference: str = ""  # kept on the receipt, such as the id of a job that is still running
    final: bool = False  # If True, looking it up again cannot help.
    # The other side has accepted it, and may take days to finish. It is looked up for longer.
    is_pending: bool = False


@dataclass(frozen=True)
class Absent:
    """A look-up found that it did not take effect, so it may be sent."""


@dataclass(frozen=True)
class Repeatable:
    """A look-up cannot tell, but the other side ignores a second request with the same key."""

    # True when the money has gone back, and only a later step is left. That step is sent without
    # asking the returns policy again, which would now object to our own refund.
    is_begun: bool = False


Outcome = Done | Refused | NotSent | Unknown
Finding = Done | Refused | Absent | Repeatable | Unknown
