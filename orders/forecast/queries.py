"""Reads stored forecasts. Nothing here works one out."""

from collections.abc import Iterable

from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from orders.forecast.definitions import VERSION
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


def predicted(name: str, forecasts: Iterable[Forecast]) -> Subquery:
    """A field of `CustomerForecast`, for a query on customers. Give one forecast for each store."""
    person = Coalesce(OuterRef("linked__lead"), OuterRef("pk"))
    rows = CustomerForecast.objects.filter(forecast__in=list(forecasts), customer=person)
    return Subquery(rows.values(name)[:1])
