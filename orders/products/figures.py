"""Each product's revenue, buyers, refunds and repeat rate."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

from django.db import connection
from django.db.models import Case, Count, Q, When

from orders.metrics.periods import Period
from orders.metrics.queries import wilson_interval, within_window
from orders.products.amounts import priced_lines
from orders.products.catalogue import SoldProduct
from orders.products.sales import Sales
from orders.sales.models import PurchaseSummary
from orders.sales.text_match import CategoryMatch, TextMatch
from tenants.database.bulk import any_of

# Raise this whenever the same orders would give other figures.
PRODUCTS_VERSION = "products/1"
# Two out of two is 100%, and even the low end of its interval would beat most real rates.
FEWEST_TO_RANK = 30

Ranking = Literal["revenue", "buyers", "refund_share", "repeat_rate"]

_TOTALS = """
    {priced_lines},
    respelled AS MATERIALIZED (SELECT key, value FROM {json_pairs})
    SELECT product_key, sum(units), sum(sales), sum(refunds), sum(estimated),
           sum(is_buyer), sum(is_first), sum(is_observed), sum(is_repeated)
    FROM (SELECT CASE WHEN listed.external_id <> '' THEN 'id:' || listed.external_id
                      ELSE coalesce(respelled.value, written_key) END AS product_key,
                 sum(units) AS units, sum(sales) AS sales, sum(refunds) AS refunds,
                 sum(estimated) AS estimated,
                 max(is_bought * in_buyers) AS is_buyer,
                 max(is_bought * in_first) AS is_first,
                 max(is_bought * in_observed) AS is_observed,
                 max(is_bought * in_repeated) AS is_repeated
          FROM (SELECT *, CASE WHEN sku <> '' THEN 'sku:' || sku
                               ELSE 'name:' || product END AS written_key FROM priced_line) line
          LEFT JOIN respelled ON respelled.key = written_key
          LEFT JOIN orders_product listed ON listed.store_id = %s AND listed.sku = line.sku
          GROUP BY 1, person) for_each_person
    GROUP BY 1
"""
_JSON_PAIRS = {"postgresql": "json_each_text(CAST(%s AS json))", "sqlite": "json_each(%s)"}


class Rate(NamedTuple):
    numerator: int
    denominator: int

    @property
    def rate(self) -> float | None:
        return self.numerator / self.denominator if self.denominator else None

    @property
    def ci95(self) -> list[float] | None:
        return wilson_interval(self.numerator, self.denominator)

    @property
    def is_ranked(self) -> bool:
        return self.denominator >= FEWEST_TO_RANK


@dataclass(frozen=True)
class ProductFigures:
    product: SoldProduct
    units: float = 0
    sales_minor: int = 0
    refunds_minor: int = 0
    estimated_refunds_minor: int = 0  # the part that comes from refunds of part of an order
    buyers: int = 0
    first_buyers: int = 0
    observed: int = 0
    repeated: int = 0

    @property
    def revenue_minor(self) -> int:
        return self.sales_minor - self.refunds_minor

    @property
    def refund_share(self) -> float | None:
        """The sale behind a credit note may lie before the orders that count, so it is capped."""
        return min(1, self.refunds_minor / self.sales_minor) if self.sales_minor else None

    @property
    def repeat(self) -> Rate:
        return Rate(self.repeated, self.observed)


_RANKINGS: dict[Ranking, Callable[[ProductFigures], Any]] = {
    "revenue": lambda row: row.revenue_minor,
    "buyers": lambda row: row.buyers,
    "refund_share": lambda row: (row.buyers >= FEWEST_TO_RANK, row.refund_share or 0),
    "repeat_rate": lambda row: (row.repeat.is_ranked, row.repeat.ci95 or []),
}


def product_figures(
    sales: Sales, sort: Ranking = "revenue", *, search: str = "", category: str = ""
) -> list[ProductFigures]:
    """Every product that these orders have, highest first."""
    totals = _totals(sales)
    products = [each for each in sales.catalogue.products if each.stored_key in totals]
    if search:
        is_named = TextMatch([search], anywhere=True)
        products = [each for each in products if any(map(is_named, (each.name, *each.skus)))]
    if category:
        is_in = CategoryMatch([category])
        products = [each for each in products if is_in("|".join(each.categories))]
    rows = [ProductFigures(product, *totals[product.stored_key]) for product in products]
    rows.sort(key=lambda row: (-row.revenue_minor, row.product.key))
    return sorted(rows, key=_RANKINGS[sort], reverse=True)


def figures_of(sales: Sales, product: SoldProduct) -> ProductFigures:
    return ProductFigures(product, *_totals(sales).get(product.stored_key, ()))


def overall_repeat_rate(sales: Sales) -> Rate:
    """Of all new customers, whatever they bought first. Read a product's rate beside it."""
    last_day = sales.period.as_of - timedelta(sales.window_days)
    observed = PurchaseSummary.objects.filter(
        ~Q(any_of("customer_id", sales.left_out)),
        store=sales.period.store,
        first_on__range=(sales.since or date.min, last_day),
    )
    repeated = Count("pk", filter=Q(within_window(sales.window_days)))
    return Rate(**observed.aggregate(numerator=repeated, denominator=Count("pk")))


def prepare_products(period: Period) -> None:
    """Fills the cache for the page as it first opens."""
    product_figures(Sales(period))


def definitions(sales: Sales) -> dict[str, str]:
    days = sales.window_days
    return {
        "revenue": (
            "What the product's lines in paid orders came to after discounts, less its refunds. "
            "Guests count. Shipping, tax that was added to the price, and orders in currencies "
            f"other than {sales.period.store.currency} do not."
        ),
        "buyers": "The customers with a purchase that had the product. Guests are not counted.",
        "refund_share": (
            "Its refunds as a share of its sales. A credit note or a fully refunded order says "
            "what came back. A refund of part of an order is divided among all its lines by "
            f"price, which is an estimate. Products with fewer than {FEWEST_TO_RANK} buyers are "
            "ranked last."
        ),
        "repeat_rate": (
            "Of the customers who bought the product on the day of their first purchase, at least "
            f"{days} days before {sales.period.as_of}, the share who purchased anything on a later "
            f"day within {days} days. Products are ranked by the low end of the 95% interval, and "
            f"those with fewer than {FEWEST_TO_RANK} such customers come last. It shows who came "
            "back, and not that the product was the cause."
        ),
        "bought_next": (
            "Of the customers who bought the product on the day of their first purchase and have "
            "purchased since, how many bought each product on the next day that they purchased."
        ),
    }


def _totals(sales: Sales) -> dict[str, tuple[Any, ...]]:
    """By a product's stored key, the numbers of `ProductFigures`."""

    def add_up() -> dict[str, tuple[Any, ...]]:
        flags = {f"in_{n}": Case(When(test, then=1), default=0) for n, test in sales.groups.items()}
        lines, params = priced_lines(sales.orders().annotate(**flags), sales.period.store)
        sql = _TOTALS.format(priced_lines=lines, json_pairs=_JSON_PAIRS[connection.vendor])
        respelled = json.dumps(sales.catalogue.respelled)
        with connection.cursor() as cursor:
            cursor.execute(sql, [*params, respelled, sales.period.store.pk])
            rows = cursor.fetchall()
        return {key: (round(float(units), 4), *map(int, whole)) for key, units, *whole in rows}

    return sales.period.remembered(f"{PRODUCTS_VERSION}:{sales.fingerprint}", add_up)
