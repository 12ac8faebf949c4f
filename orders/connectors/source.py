"""What the sync engine needs of any system that it reads.

A source supplies pages of rows. `orders/sync` decides when to ask and where to start, imports what
has changed, and remembers how far it got.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import ClassVar, NamedTuple

from django.utils import timezone

from orders.connectors.models import Connection
from orders.returns.matching import ShopRefund
from tenants.base.refusals import Refusal

# Cells by the name of an import's field. Amounts have a decimal point, and None is a blank.
Row = dict[str, object]


@dataclass(frozen=True)
class Record:
    """One customer, product or order. Its rows, such as an order's lines, have the same fields."""

    id: str
    updated_at: datetime
    rows: Sequence[Row]
    # An order's `LeftOut` reason. One that was trashed or deleted is not imported, and needs only
    # a row with its `order_id` and `placed_at`.
    left_out: str = ""
    # All of an order's refunds, if the source lists them. They tell ours from the shop's own.
    refunds: Sequence[ShopRefund] | None = None


class KnownOrder(NamedTuple):
    """An order that this connection has given before."""

    id: str  # that of its `Record`
    number: str
    placed_on: date


@dataclass(frozen=True)
class Page:
    records: Sequence[Record]
    next_cursor: str | None = None  # None on the last page
    # If this is set, the cursor is saved now, and the next page is asked for that much later.
    wait_seconds: float | None = None


class CursorRejected(Refusal):
    """The other system may no longer accept the cursor, so the feed returns to its first page."""


class Source(ABC):
    """Made anew for each turn of a sync. A method fails by raising a `Refusal` that says why."""

    # The kind of import that each feed goes to, by the feed's name. They are read in this order.
    feeds: ClassVar[Mapping[str, str]]
    # What people are told while `sees_all_orders` is false.
    hidden_orders_warning: ClassVar[str] = "Older orders cannot be read."
    # True when the other system can announce changes by webhook. See `hint_id` and `subscribe`.
    sends_hints: ClassVar[bool] = False
    # The most orders that `look_up_orders` is given at once.
    orders_a_look_up: ClassVar[int] = 100

    # `start` sets this to False if the other system hides its older orders.
    sees_all_orders: bool = True

    def __init__(self, connection: Connection, keep_alive: Callable[[], None]) -> None:
        """Call `keep_alive` before each request and wait, so that no other worker takes over."""
        self.connection, self.keep_alive = connection, keep_alive

    @abstractmethod
    def start(self) -> None:
        """Checks that the other system can be read. It is called before any page is asked for."""

    @abstractmethod
    def page(self, feed: str, since: datetime | None, cursor: str | None) -> Page:
        """Records that changed at `since` or later, oldest change first. None asks for all."""

    def look_up_orders(self, orders: Sequence[KnownOrder]) -> Mapping[KnownOrder, str]:
        """Each order's `LeftOut` reason today, or a blank if it counts. This finds deletions.

        Omit an order unless the answer is certain. One that is only hidden is not deleted.
        """
        return {}

    def missed_changes(self) -> Sequence[Record]:
        """Orders in which `look_up_orders` has noticed a change that no feed will show."""
        return ()

    def now(self) -> datetime:
        """The time by the clock that stamps the records."""
        return timezone.now()

    @classmethod
    def is_ping(cls, body: bytes) -> bool:
        """Whether this is the unsigned request with which the other system tries an address."""
        return False

    @classmethod
    def hint_id(cls, connection: Connection, headers: Mapping[str, str], body: bytes) -> str | None:
        """An id that only repeats of this webhook share, or None unless its signature is valid."""
        return None

    def subscribe(self, url: str) -> None:  # noqa: B027
        """Has the other system send its webhooks to `url`. It is called after every round."""
