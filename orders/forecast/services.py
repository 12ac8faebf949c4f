"""Gives a store's forecast for any day, from storage if its orders have not changed since."""

from collections.abc import Callable
from datetime import date, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from orders.forecast.definitions import DEFAULT_DAYS, MAX_DAYS, VERSION
from orders.forecast.models import CustomerForecast, Forecast
from orders.forecast.queries import finished, latest_forecasts, stored_for
from orders.sales.queries import freshness_of, resolve_as_of
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict, invalid
from tenants.database.bulk import any_of, delete_rows, insert_columns
from tenants.database.locks import Lock, locked
from tenants.database.statistics import refresh_statistics

_ROWS_AT_ONCE = 20_000
# Besides its default, a store keeps this many forecasts of its present orders.
_KEPT = 5
_ABANDONED_AFTER = timedelta(hours=1)


def forecast_for(
    store: Store,
    as_of: date | None = None,
    days: int = DEFAULT_DAYS,
    keep_alive: Callable[[], None] = lambda: None,
) -> Forecast:
    """It may take a while to work one out, so hold no lock. See its `problem` before using it."""
    if not 1 <= days <= MAX_DAYS:
        raise invalid(f"days: give a number from 1 to {MAX_DAYS}.")
    # The revision is read before the orders, so a change in between leaves the result out of date.
    runs_to, revision = freshness_of(store)
    as_of = resolve_as_of(store, as_of or runs_to)
    is_default = days == DEFAULT_DAYS and as_of == (runs_to or store.today())
    if forecast := stored_for(store, as_of, revision, days):
        if is_default and not forecast.is_default:
            finished().filter(pk=forecast.pk).update(is_default=True, created_at=timezone.now())
        return forecast
    forecast = Forecast(
        store=store,
        as_of=as_of,
        days=days,
        revision=revision,
        version=VERSION,
        is_default=is_default,
    )
    _work_out(forecast, keep_alive)
    _prune(forecast, keep_alive)
    return forecast


def is_current(forecast: Forecast) -> bool:
    return forecast.revision == freshness_of(forecast.store)[1]


def require_kept(forecast: Forecast) -> Forecast:
    """Use it under the sales lock, which then keeps the forecast's rows from being removed."""
    if not finished().filter(pk=forecast.pk).exists():
        raise Conflict("forecast_replaced", "The forecast has just been replaced. Try again.")
    return forecast


def require_history(forecast: Forecast) -> Forecast:
    if forecast.problem:
        raise Conflict("too_little_history", forecast.problem)
    return forecast


def require_proven(forecast: Forecast) -> Forecast:
    """For whatever chooses customers by their chance or their expected spend."""
    if not require_history(forecast).is_proven:
        raise Conflict(
            "forecast_unproven",
            f"In the store {forecast.store.code}, the forecast from {forecast.as_of} did no better "
            "than the rule “as last period”, so it cannot choose customers. Use days overdue, "
            "or another rule about past purchases.",
        )
    return forecast


def _work_out(forecast: Forecast, keep_alive: Callable[[], None]) -> None:
    # NumPy and SciPy take half a second to load, which no other command or page should pay.
    from orders.forecast.computing import compute
    from orders.forecast.reading import read_ledger

    leads, ledger = read_ledger(forecast.store, keep_alive)
    result = compute(ledger, forecast.as_of.toordinal(), forecast.days)
    for name, value in result.totals.items():
        setattr(forecast, name, value)
    forecast.save()
    for columns in result.batches(leads, _ROWS_AT_ONCE):
        with transaction.atomic():
            insert_columns(
                CustomerForecast, columns, forecast_id=forecast.pk, store_id=forecast.store_id
            )
        keep_alive()
    if forecast.customers > _ROWS_AT_ONCE:
        refresh_statistics(CustomerForecast)
    forecast.finished_at = timezone.now()
    forecast.save(update_fields=["finished_at"])


def _prune(newest: Forecast, keep_alive: Callable[[], None]) -> None:
    """One forecast of earlier orders stays too, since a page may still be reading it."""
    store, long_ago = newest.store, timezone.now() - _ABANDONED_AFTER
    own = Forecast.objects.filter(store=store)
    # A snapshot holds this lock while it reads its forecast.
    with locked(Lock.SALES):
        recent = finished().filter(store=store).order_by("-finished_at")
        is_fresh = Q(revision=freshness_of(store)[1])
        kept = [newest, *latest_forecasts([store]), *recent.filter(is_fresh)[:_KEPT]]
        kept += recent.exclude(is_fresh)[:1]
        unwanted = own.exclude(finished_at=None, created_at__gt=long_ago)
        ids = list(unwanted.exclude(pk__in=[each.pk for each in kept]).values_list("pk", flat=True))
        own.filter(pk__in=ids).update(finished_at=None)
    rows = CustomerForecast.objects.filter(forecast__in=ids)
    while some := list(rows.values_list("pk", flat=True)[:_ROWS_AT_ONCE]):
        delete_rows(CustomerForecast.objects.filter(any_of("id", some)))
        keep_alive()
    delete_rows(own.filter(pk__in=ids))
