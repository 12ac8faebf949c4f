"""The product figures as CSV downloads. Amounts are decimal, as a spreadsheet's user expects."""

from collections.abc import Iterable
from typing import IO, Any

from orders.files.writing import write_csv
from orders.products.figures import ProductFigures, Rate
from orders.products.records import NextPurchase
from orders.products.sales import Sales
from tenants.base.money import to_decimal

_PRODUCTS = (
    *("product", "skus", "categories", "units", "currency"),
    *("sales", "refunds", "estimated_refunds", "revenue", "refund_share", "buyers"),
    *("first_buyers", "repeated", "observed", "repeat_rate", "ci95_low", "ci95_high", "is_ranked"),
)
_BOUGHT_NEXT = ("product", "skus", "customers", "returned", "share", "ci95_low", "ci95_high")


def products_file(sales: Sales, rows: Iterable[ProductFigures]) -> tuple[IO[bytes], str]:
    """The file and its name."""
    currency = sales.period.store.currency

    def cells(row: ProductFigures) -> tuple[Any, ...]:
        product = row.product
        money = (row.sales_minor, row.refunds_minor, row.estimated_refunds_minor, row.revenue_minor)
        return (
            *(product.name, ", ".join(product.skus), ", ".join(product.categories)),
            *(f"{row.units:.4f}".rstrip("0").rstrip("."), currency),
            *(to_decimal(minor, currency) for minor in money),
            *(_share(row.refund_share), row.buyers, row.first_buyers),
            *(*_rate(row.repeat), "yes" if row.repeat.is_ranked else "no"),
        )

    return write_csv(_PRODUCTS, map(cells, rows)), _name("products", sales)


def bought_next_file(sales: Sales, rows: Iterable[NextPurchase]) -> tuple[IO[bytes], str]:
    cells = ((product.name, ", ".join(product.skus), *_rate(rate)) for product, rate in rows)
    return write_csv(_BOUGHT_NEXT, cells), _name("bought-next", sales)


def _rate(rate: Rate) -> tuple[Any, ...]:
    return *rate, *map(_share, (rate.rate, *(rate.ci95 or (None, None))))


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.4f}"


def _name(what: str, sales: Sales) -> str:
    return f"{what}-{sales.period.store.code}-{sales.period.as_of}.csv"
