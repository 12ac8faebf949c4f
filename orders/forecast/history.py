"""What was known about each person's purchases on a given day, as NumPy arrays.

People are numbered from 0, and days are ordinals. Nothing here reads the database.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# An entry changes a person's purchases or spend on `day`, and counts from `known_on` onwards.
# An order is known on its own day, and its refund on the day of the refund.
ENTRY = np.dtype(
    [("person", "i4"), ("day", "i4"), ("known_on", "i4"), ("orders", "i1"), ("amount", "f8")]
)
# The days in which a purchase loses half its weight, in the two counts that favour recent ones.
_HALF_LIVES = (30, 90)


@dataclass(frozen=True)
class Columns:
    """Arrays of equal length, with an item for each person."""

    def __getitem__(self, which: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


@dataclass(frozen=True)
class History(Columns):
    """Several purchases on one day count as one. Without a purchase, the days mean nothing."""

    purchases: Array
    age: Array  # days since the first purchase
    silence: Array  # days since the last purchase
    first_gap: Array  # days from the first purchase to the second, or 0
    last_month: Array  # the purchases, weighted by the shorter half-life
    last_quarter: Array  # and by the longer one
    spend: Array  # less refunds and credit notes
    # These three describe the logarithms of the purchases' amounts, where those are above zero.
    priced: Array
    log_mean: Array
    log_squares: Array  # the sum of squared distances from `log_mean`

    @property
    def repeats(self) -> Array:
        return self.purchases - 1

    @property
    def span(self) -> Array:
        """Days from the first purchase to the last."""
        return self.age - self.silence


@dataclass(frozen=True)
class Totals(Columns):
    purchases: Array
    spend: Array


class Block:
    """The entries of some thousands of people, which keeps every temporary array small."""

    def __init__(self, people: int, entries: Array) -> None:
        self.people = people
        self._entries = entries[np.lexsort((entries["day"], entries["person"]))]

    def history(self, day: int) -> History:
        person, on, is_purchase, amount = self._days_known_on(day)
        spend = self._sum(person, amount)
        person, ago, amount = person[is_purchase], day - on[is_purchase], amount[is_purchase]
        count = np.bincount(person, minlength=self.people)
        last = np.cumsum(count) - 1
        first = last - count + 1
        padded = np.append(ago, [0, 0]).astype("i4")
        recent = [self._sum(person, 0.5 ** (ago / days)).astype("f4") for days in _HALF_LIVES]

        payer, logs = person[amount > 0], np.log(amount[amount > 0])
        priced = np.bincount(payer, minlength=self.people)
        log_mean = self._sum(payer, logs) / np.maximum(priced, 1)
        return History(
            purchases=count.astype("i4"),
            age=padded[first],
            silence=padded[last],
            first_gap=np.where(count > 1, padded[first] - padded[first + 1], 0),
            last_month=recent[0],
            last_quarter=recent[1],
            spend=spend,
            priced=priced.astype("i4"),
            log_mean=log_mean.astype("f4"),
            log_squares=self._sum(payer, (logs - log_mean[payer]) ** 2).astype("f4"),
        )

    def totals(self, day: int, days: int) -> Totals:
        person, on, is_purchase, amount = self._days_known_on(day)
        within = on > day - days
        purchases = np.bincount(person[within & is_purchase], minlength=self.people)
        return Totals(purchases.astype("i4"), self._sum(person[within], amount[within]))

    def _days_known_on(self, day: int) -> tuple[Array, Array, Array, Array]:
        """For each person's day: the person, the day, whether they purchased, and the amount."""
        known = self._entries[self._entries["known_on"] <= day]
        person, on = known["person"], known["day"]
        starts = np.flatnonzero(np.diff(person, prepend=-1) | np.diff(on, prepend=-1))
        orders = np.add.reduceat(known["orders"], starts, dtype="i8")
        return person[starts], on[starts], orders > 0, np.add.reduceat(known["amount"], starts)

    def _sum(self, person: Array, values: Array) -> Array:
        return np.bincount(person, values, self.people).astype("f8")


@dataclass(frozen=True)
class Ledger:
    """A store's blocks, in the order of its people. It has at least one, which may be empty."""

    blocks: Sequence[Block]
    keep_alive: Callable[[], None] = lambda: None

    def history(self, day: int) -> History:
        self.keep_alive()
        return History.joined([block.history(day) for block in self.blocks])

    def totals(self, day: int, days: int) -> Totals:
        """Each person's purchases and spend in the `days` that end with `day`."""
        self.keep_alive()
        return Totals.joined([block.totals(day, days) for block in self.blocks])
