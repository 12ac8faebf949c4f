"""The product figures: the leaders by each measure, or one product and what was bought next."""

from agents.harness.redaction import without_contacts
from agents.tools.base import Result
from agents.tools.wording import page, percent, series
from orders.products.catalogue import SoldProduct
from orders.products.figures import (
    ProductFigures,
    overall_repeat_rate,
    product_figures,
)
from orders.products.records import bought_next
from orders.products.sales import Sales
from tenants.base.money import format_money
from tenants.base.refusals import NotFound, Refusal

_BY_REVENUE, _BY_OTHERS, _LONGEST_NAME = 8, 3, 80
# With fewer buyers, one refund would put a product at the top.
_FEWEST_BUYERS = 10


def leading_products(sales: Sales) -> Result:
    currency = sales.period.store.currency
    if not (rows := product_figures(sales)):
        raise Refusal(
            "no_data", "No order of those days names its products, so there is no figure."
        )
    top = rows[:_BY_REVENUE]
    refunded = [
        row
        for row in product_figures(sales, "refund_share")
        if row.refund_share and row.buyers >= _FEWEST_BUYERS
    ][:_BY_OTHERS]
    # The page ranks products with few buyers last, but a list of shares is read as highest first.
    refunded.sort(key=lambda row: -(row.refund_share or 0))
    repeated = [r for r in product_figures(sales, "repeat_rate") if r.repeat.is_ranked]
    return {
        "summary": f"Of {len(rows):,} products, {_name(top[0].product)} has the most revenue "
        f"{_days(sales)}: {format_money(top[0].revenue_minor, currency)}.",
        "most_revenue": [_line(row, currency) for row in top],
        "most_buyers": [
            f"{_name(row.product)}: {row.buyers:,}"
            for row in product_figures(sales, "buyers")[:_BY_OTHERS]
        ],
        "most_refunded": [f"{_name(row.product)}: {percent(row.refund_share)}" for row in refunded],
        "first_products_that_bring_customers_back": [
            f"{_name(row.product)}: {_came_back(row)}" for row in repeated[:_BY_OTHERS]
        ],
        "definition": _definition(sales),
        **page("Products", "tenant:products", **_query(sales)),
        **series("Revenue", "money", ((_name(r.product), r.revenue_minor) for r in top), currency),
    }


def one_product(sales: Sales, search: str) -> Result:
    if not (rows := product_figures(sales, search=search)):
        advice = "No product that was sold has that name. Leave out `product` to list the leaders."
        raise NotFound("not_found", advice)
    rows.sort(key=lambda row: row.product.name.casefold() != search.casefold())
    row, currency = rows[0], sales.period.store.currency
    returned, following = bought_next(sales, row.product)
    return {
        "summary": f"{_line(row, currency)}, {_days(sales)}.",
        "share_refunded": percent(row.refund_share),
        "first_buyers_who_came_back": _came_back(row),
        "the_same_for_all_products": percent(overall_repeat_rate(sales).rate),
        "bought_next": [
            f"{_name(each.product)}: {each.customers.numerator:,} of {returned:,} customers"
            for each in following[:_BY_OTHERS]
        ],
        "other_matches": [_line(other, currency) for other in rows[1 : 1 + _BY_OTHERS]],
        "definition": _definition(sales),
        **page(_name(row.product), "tenant:product", **_query(sales), product=row.product.key),
    }


def _name(product: SoldProduct) -> str:
    """A shop may write a customer's details into the name of a line."""
    return without_contacts(product.name)[:_LONGEST_NAME]


def _line(row: ProductFigures, currency: str) -> str:
    revenue = format_money(row.revenue_minor, currency)
    return f"{_name(row.product)}: {revenue} from {row.buyers:,} buyers"


def _came_back(row: ProductFigures) -> str:
    return f"{percent(row.repeat.rate)} ({row.repeated:,} of {row.observed:,})"


def _days(sales: Sales) -> str:
    return (
        f"from {sales.since} " if sales.since else "in all orders up "
    ) + f"to {sales.period.as_of}"


def _definition(sales: Sales) -> str:
    return (
        "Revenue is after discounts and refunds, without shipping. Customers came back if the "
        f"product was in their first purchase, and they purchased again within {sales.window_days} "
        "days. That shows no cause. Products with few customers are not ranked by their rates."
    )


def _query(sales: Sales) -> dict[str, object]:
    where = {"store": sales.period.store.code, "as_of": sales.period.as_of}
    return {**where, "since": sales.since, "window_days": sales.window_days}
