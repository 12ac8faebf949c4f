"""Compares what a platform claims to have sold with what the store sold in all."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.db.models import Count, F, Q, QuerySet, Sum

from orders.ads.definitions import claimed
from orders.ads.models import MICROS, AdReport
from orders.sales.models import Order
from orders.sales.queries import data_runs_to

DEFINITION = (
    "The store's purchases are all its paid orders of the period, from every source and guests "
    "included, that were neither cancelled nor fully refunded. Their value is net of refunds. A "
    "claim says that an order followed an ad, not that the ad caused it."
)


@dataclass(frozen=True)
class Claim:
    report: AdReport
    claimed_purchases: float | None
    claimed_value_minor: int | None
    store_purchases: int | None
    store_value_minor: int | None  # in the store's currency
    share_of_store: float | None
    notes: list[str]


def claim_of(report: AdReport) -> Claim:
    micros, value = claimed(report)
    purchases = None if micros is None else micros / MICROS
    count = net = None
    if report.first_day:
        in_currency = Q(currency=report.store.currency)
        count, net = (
            purchases_during(report)
            .aggregate(
                count=Count("pk"),
                net=Sum(F("total_minor") - F("refunded_minor"), filter=in_currency, default=0),
            )
            .values()
        )
    return Claim(
        report=report,
        claimed_purchases=purchases,
        claimed_value_minor=None if value is None else report.minor(value),
        store_purchases=count,
        store_value_minor=net,
        share_of_store=purchases / count if count and purchases is not None else None,
        notes=list(_notes(report, purchases, count)),
    )


def purchases_during(report: AdReport) -> QuerySet[Order]:
    """Days are the ad account's where its time zone is known, and otherwise the store's."""
    orders = Order.objects.filter(store=report.store, is_purchase=True)
    if not (report.first_day and report.last_day):
        return orders.none()
    if report.timezone in ("", report.store.timezone):
        return orders.filter(placed_on__range=(report.first_day, report.last_day))

    def midnight(day: date) -> datetime:
        return datetime.combine(day, time(), ZoneInfo(report.timezone))

    end = midnight(report.last_day + timedelta(1))
    return orders.filter(placed_at__gte=midnight(report.first_day), placed_at__lt=end)


def _notes(report: AdReport, purchases: float | None, count: int | None) -> Iterator[str]:
    if purchases is None and report.conversions:
        yield f"It reports {report.conversions:,.10g} conversions, not known to be purchases."
    if count is None or not report.last_day:
        yield "Its period is not known, so the store's orders cannot be counted."
        return
    runs_to = data_runs_to(report.store)
    if runs_to is None:
        yield "The store has no orders yet. Import them."
    elif runs_to < report.last_day:
        yield f"The store's orders run only to {runs_to}, so its count may be short."
    if purchases and purchases > count:
        yield "It claims more purchases than the store has on record from every source."
