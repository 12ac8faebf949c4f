"""Has a worker fill the cache behind Figures and the portfolio, so that a first view is quick."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db import transaction

from agents.results.earnings import prepare_earnings
from orders.forecast.services import forecast_for
from orders.metrics.cohorts import activity_of
from orders.metrics.daily import daily_totals, previous_period
from orders.metrics.gaps import time_between_orders
from orders.metrics.periods import period_of
from orders.metrics.queries import repeat_rate_of
from orders.products.figures import prepare_products
from orders.sales.models import Freshness
from tenants.accounts.models import Store
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, enqueue

_CACHED_FIGURES = (
    daily_totals,
    repeat_rate_of,
    activity_of,
    time_between_orders,
    prepare_products,
    prepare_earnings,
)


def queue_figures(*, store_ids: Iterable[int], **_: Any) -> None:
    """A store has one job at most, however many imports end before a worker takes it."""
    with_orders = Freshness.objects.filter(store_id__in=list(store_ids))
    with transaction.atomic():
        for store_id in with_orders.order_by("store_id").values_list("store_id", flat=True):
            enqueue(FIGURES_JOB, UUID(int=store_id))


def prepare_figures(lease: Lease) -> None:
    period = period_of(Store.objects.get(pk=lease.target.int))
    for figure in _CACHED_FIGURES:
        figure(period)
        lease.keep_alive()
    # The forecast at the period's end has a job of its own.
    if previous := previous_period(period):
        forecast_for(period.store, previous.through, keep_alive=lease.keep_alive)


# Giving up loses nothing, since the page works out whatever it does not find.
FIGURES_JOB = JobKind("portal.prepare_figures", "imports", prepare_figures, give_up=lambda _: None)
