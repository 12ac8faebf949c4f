"""Decides a customer's consent to marketing from everything that they have said."""

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from operator import attrgetter
from typing import NamedTuple

from django.db import models

# The source of a no whose row cannot be read whole. Such a no has no reliable date.
QUARANTINED_ROW = "quarantined row"

_NEVER = datetime.min.replace(tzinfo=UTC)


class ConsentKind(models.TextChoices):
    ANSWER = "answer"  # a plain yes or no
    ORDER = "order"  # a ticked box on an order
    UNSUBSCRIBE = "unsubscribe"  # also a complaint, a bounce or a suppression
    CORRECTION = "correction"  # an operator's yes, given as of now


# An import decides for every ticked order, and looking up an enum's member is slow.
_ORDER, _UNSUBSCRIBE = ConsentKind.ORDER, ConsentKind.UNSUBSCRIBE
_CORRECTION = ConsentKind.CORRECTION
_rank = attrgetter("rank")


class NotApplied(models.TextChoices):
    """Why a yes was not applied. Each label completes “3 because …”."""

    LATER_NO = "later_no", "there is a no from the same day or later"
    UNDATED = "undated", "a yes with no date never overrides a no"
    FUTURE_DATE = "future_date", "a yes dated in the future never overrides a no"
    UNSUBSCRIBED = "unsubscribed", "a ticked box on an order never overrides an unsubscribe"
    OTHER_ADDRESS = "other_address", "the order has another e-mail address than its customer"


class Statement(NamedTuple):
    """A yes or a no to marketing. A no always has a time; a yes may have none."""

    value: str
    kind: str
    at: datetime | None
    source: str
    email: str = ""  # the address that it was given for
    holds_until: datetime | None = None  # the end of the day, for a no that is dated by day alone
    by_address: bool = False  # whether the address was all that said who gave it

    @property
    def is_no(self) -> bool:
        return self.value == "no"

    @property
    def rank(self) -> tuple[datetime, bool]:
        """The later statement ranks higher, and a no wins a tie."""
        return self.holds_until or self.at or _NEVER, self.is_no


UNDECIDED = Statement("unknown", "", None, "")


def end_of_day(at: datetime) -> datetime | None:
    """Midnight in its own zone is how a date without a time is read. Other times give None."""
    if at.time() != time():
        return None
    return (at + timedelta(days=1, microseconds=-1)).astimezone(UTC)


def decide(history: Sequence[Statement]) -> Statement:
    """The statement that stands, of those about one record, given in the order they were stored.

    The latest one stands, with two exceptions. An operator's correction sets aside whatever was
    stored before it. A yes on an order counts only if a subscription has followed the last
    unsubscribe.
    """
    corrections = [at for at, said in enumerate(history) if said.kind == _CORRECTION]
    counted = sorted(history[max(corrections, default=0) :], key=_rank, reverse=True)
    apart_from_orders = [said for said in counted if said.kind != _ORDER]
    for said in apart_from_orders:
        if said.kind == _UNSUBSCRIBE:
            return apart_from_orders[0]
        if not said.is_no:
            break
    return counted[0] if counted else UNDECIDED


def why_not_applied(yes: Statement, no: Statement, now: datetime) -> NotApplied:
    if yes.at is None:
        return NotApplied.UNDATED
    if yes.at > now:
        return NotApplied.FUTURE_DATE
    return NotApplied.LATER_NO if no.rank > yes.rank else NotApplied.UNSUBSCRIBED
