"""Has a worker keep each store's default forecast in step with its orders."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef

from orders.forecast.models import Forecast
from orders.forecast.queries import finished, latest_forecasts
from orders.forecast.services import forecast_for
from orders.sales.models import Freshness, StaleSummaries
from tenants.accounts.models import Store
from tenants.base.scope import all_tenants, tenant_scope
from tenants.jobs.leases import Lease
from tenants.jobs.models import Job
from tenants.jobs.services import JobKind, enqueue


def queue_forecasts(*, store_ids: Iterable[int], **_: Any) -> None:
    """A job under way is left to finish, or frequent syncs could restart it for ever."""
    # A revert may have taken away all the orders that a store's forecast came from.
    has_orders, has_forecast = (
        Exists(model.objects.filter(store=OuterRef("pk"))) for model in (Freshness, Forecast)
    )
    stores = Store.objects.filter(has_orders | has_forecast, pk__in=list(store_ids))
    for store_id in stores.order_by("pk").values_list("pk", flat=True):
        if not _is_queued(store_id):
            with transaction.atomic():
                enqueue(FORECAST_JOB, UUID(int=store_id))


def queue_outdated_forecasts() -> None:
    """Catches what nothing announced: upgrades, and changes made while a job ran."""
    with all_tenants():
        current = finished().filter(
            store=OuterRef("store"), revision=OuterRef("revision"), is_default=True
        )
        still_importing = StaleSummaries.objects.filter(store=OuterRef("store"))
        outdated = Freshness.objects.filter(~Exists(current), ~Exists(still_importing))
        stores = list(outdated.values_list("tenant_id", "store_id"))
    for tenant_id, store_id in stores:
        with tenant_scope(tenant_id):
            queue_forecasts(store_ids=[store_id])


def forecast_to_show(store: Store) -> Forecast:
    """The default forecast, or the one before it while a worker is making the next."""
    earlier = latest_forecasts([store]) if _is_queued(store.pk) else []
    return earlier[0] if earlier else forecast_for(store)


def _is_queued(store_id: int) -> bool:
    return Job.objects.filter(task=FORECAST_JOB.task, target=UUID(int=store_id)).exists()


def _refresh(lease: Lease) -> None:
    forecast_for(Store.objects.get(pk=lease.target.int), keep_alive=lease.keep_alive)


# Giving up loses nothing, since whoever needs a forecast works it out.
FORECAST_JOB = JobKind("orders.refresh_forecast", "imports", _refresh, give_up=lambda _: None)
