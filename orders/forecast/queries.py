"""Reads stored forecasts. Nothing here works one out."""

from collections.abc import Iterable
from datetime import date
from uuid import UUID

from django.db.models import Case, OuterRef, QuerySet, Subquery, When
from django.db.models.lookups import IsNull

from orders.forecast.definitions import DEFAULT_DAYS, VERSION
from orders.forecast.models import CustomerForecast, Forecast
from tenants.accounts.models import Store


def finished() -> QuerySet[Forecast]:
    """Newest first."""
    stored = Forecast.objects.filter(finished_at__isnull=False, version=VERSION)
    return stored.order_by("-created_at")


def latest_forecasts(stores: Iterable[Store]) -> list[Forecast]:
    """Each store's newest default forecast. It lags an import until the worker has caught up."""
    defaults = finished().filter(store__in=stores, is_default=True).reverse()
    return list({forecast.store_id: forecast for forecast in defaults}.values())


def stored_for(
    store: Store, as_of: date, revision: UUID | None, days: int = DEFAULT_DAYS
) -> Forecast | None:
    return finished().filter(store=store, as_of=as_of, revision=revision, days=days).first()


def predicted(name: str, forecasts: Iterable[Forecast]) -> Subquery:
    """A field of `CustomerForecast`, for a query on customers. Give one forecast for each store."""
    # Under row-level security, PostgreSQL looks up a CASE in an index, but never a COALESCE.
    lead = OuterRef("linked__lead")
    person = Case(When(IsNull(lead, False), then=lead), default=OuterRef("pk"))
    # Inside CASE it cannot choose the index. Statistics say that a new forecast has no rows, so
    # PostgreSQL might read all of them along the forecast's index, once for each customer.
    is_wanted = Case(When(forecast__in=list(forecasts), then=True), default=False)
    rows = CustomerForecast.objects.filter(is_wanted, customer=person)
    return Subquery(rows.values(name)[:1])
