import math
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import NormalDist

from django.db.models import Count, Q
from django.db.models.lookups import LessThanOrEqual

from orders.metrics.periods import Period
from orders.sales.models import PurchaseSummary
from orders.sales.queries import data_runs_to, resolve_as_of
from tenants.accounts.models import Store
from tenants.base.refusals import invalid
from tenants.database.functions import DaysBetween

# Raise this whenever the same orders would give another figure.
METRIC_VERSION = "repeat_rate/1"
DEFAULT_WINDOW_DAYS = 30
MAX_WINDOW_DAYS = 3650


@dataclass(frozen=True)
class RepeatRate:
    store: str
    as_of: date
    window_days: int
    numerator: int
    denominator: int
    rate: float | None
    ci95: list[float] | None
    not_yet_observed: int
    metric_version: str
    definition: str
    data_runs_to: date | None


def repeat_rate(
    store: Store, as_of: date | None = None, window_days: int = DEFAULT_WINDOW_DAYS
) -> RepeatRate:
    check_window(window_days)
    runs_to = data_runs_to(store)
    as_of = resolve_as_of(store, as_of or runs_to)
    # An observed customer's window has closed by `as_of`, so no later order can count.
    observed = Q(first_on__lte=as_of - timedelta(window_days))
    counts = PurchaseSummary.objects.filter(store=store, first_on__lte=as_of).aggregate(
        everyone=Count("pk"),
        observed=Count("pk", filter=observed),
        repeated=Count("pk", filter=observed & Q(within_window(window_days))),
    )
    return RepeatRate(
        store=store.code,
        as_of=as_of,
        window_days=window_days,
        numerator=counts["repeated"],
        denominator=counts["observed"],
        rate=counts["repeated"] / counts["observed"] if counts["observed"] else None,
        ci95=wilson_interval(counts["repeated"], counts["observed"]),
        not_yet_observed=counts["everyone"] - counts["observed"],
        metric_version=METRIC_VERSION,
        definition=(
            f"Of the customers whose first purchase was at least {window_days} days before "
            f"{as_of}, the share who purchased again on a later day, at most {window_days} days "
            "after the first. Cancelled, unpaid and fully refunded orders are not purchases."
        ),
        data_runs_to=runs_to,
    )


def repeat_rate_of(period: Period) -> RepeatRate:
    """The usual repeat rate on the period's last day, from the cache."""
    store, day = period.store, period.through
    return period.remembered(f"{METRIC_VERSION}:{day}", lambda: repeat_rate(store, day))


def check_window(window_days: int) -> None:
    if not 1 <= window_days <= MAX_WINDOW_DAYS:
        raise invalid(f"The window is between 1 and {MAX_WINDOW_DAYS} days.")


def within_window(window_days: int) -> LessThanOrEqual:
    return LessThanOrEqual(DaysBetween("second_on", "first_on"), window_days)


def wilson_interval(successes: int, trials: int) -> list[float] | None:
    """At 95%. Written out, since SciPy takes longer to import than a home page takes to load."""
    if not trials:
        return None
    z = NormalDist().inv_cdf(0.975)
    centre = successes + z**2 / 2
    spread = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    low, high = ((centre + side) / (trials + z**2) for side in (-spread, spread))
    return [low if successes else 0.0, high if successes < trials else 1.0]
