"""The calendar months that a figure covers. A month is named by its first day."""

from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Generic, NamedTuple, TypeVar, cast
from uuid import UUID

from orders.sales.queries import data_age, freshness_of, resolve_as_of
from tenants.accounts.models import Store
from tenants.base import tenant_cache
from tenants.base.refusals import invalid

T = TypeVar("T")
M = TypeVar("M")

DEFAULT_MONTHS = 12
MAX_MONTHS = 60


def months_after(month: date, count: int) -> date:
    year, index = divmod(month.year * 12 + month.month - 1 + count, 12)
    return date(year, index + 1, 1)


def last_day(month: date) -> date:
    return month.replace(day=monthrange(month.year, month.month)[1])


class Span(NamedTuple):
    first_day: date
    last_day: date

    def holds(self, day: date) -> bool:
        return self.first_day <= day <= self.last_day


@dataclass(frozen=True)
class Comparison(Generic[T, M]):
    """A figure for a whole period, for the period before it, and for each of its months."""

    current: T
    previous: T | None
    months: dict[date, M]


@dataclass(frozen=True)
class Period:
    """It ends with the data if that ends before `as_of`: later months are unknown, not zero."""

    store: Store
    as_of: date
    through: date
    length: int  # in months
    data_runs_to: date | None
    revision: UUID | None
    _known: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def age(self) -> int | None:
        """How many days before today the data ends."""
        return (self.store.today() - self.data_runs_to).days if self.data_runs_to else None

    @property
    def is_old(self) -> bool:
        """Old data is no problem for an `as_of` that lies before the data's end."""
        reaches_the_end = self.through == self.data_runs_to
        return reaches_the_end and bool(data_age(self.store, self.data_runs_to))

    @property
    def ends_mid_month(self) -> bool:
        return not self.has_seen_all_of(self.through)

    @property
    def span(self) -> Span:
        return Span(months_after(self.through, 1 - self.length), self.through)

    def earlier(self) -> "Period":
        """As many months before these. It ends on the same day of its month, to compare alike."""
        end = last_day(months_after(self.through, -self.length))
        if self.through != last_day(self.through):
            end = end.replace(day=min(end.day, self.through.day))
        return replace(self, as_of=end, through=end)

    def months_since(self, first: date | None) -> list[date]:
        """Leaves out those before the store's first month, if it has had one."""
        months = (months_after(self.through, -back) for back in reversed(range(self.length)))
        return [month for month in months if first and month >= first.replace(day=1)]

    def has_seen_all_of(self, month: date) -> bool:
        """Says whether the month is over and the data covers all of it."""
        return last_day(month) <= self.through and last_day(month) < self.store.today()

    def days_of(self, month: date) -> Span:
        return Span(month, min(last_day(month), self.through))

    def remembered(self, name: str, work_out: Callable[[], T]) -> T:
        """Caches a figure until the store's revision changes, with its orders or links.

        Every role shares the cache, so a figure must depend on its own store alone, and hold no
        details of a customer.
        """
        if name not in self._known:
            key = f"{self.store.pk}:{name}"
            revision, figure = tenant_cache.read(key) or (None, None)
            if not self.revision or revision != self.revision:
                figure = work_out()
                # If the orders have changed meanwhile, the figure is true of neither revision.
                if self.revision and self.revision == freshness_of(self.store)[1]:
                    tenant_cache.write(key, (self.revision, figure))
            self._known[name] = figure
        return cast(T, self._known[name])


def period_of(store: Store, as_of: date | None = None, months: int = DEFAULT_MONTHS) -> Period:
    if not 1 <= months <= MAX_MONTHS:
        raise invalid(f"months: give a number from 1 to {MAX_MONTHS}.")
    runs_to, revision = freshness_of(store)
    as_of = resolve_as_of(store, as_of or runs_to)
    return Period(store, as_of, min(as_of, runs_to or as_of), months, runs_to, revision)
