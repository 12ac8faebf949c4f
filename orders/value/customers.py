"""What each customer is worth, and how likely they are to stay away. Linked records share it."""

from collections.abc import Sequence
from typing import Any

from django.db.models import BigIntegerField, F, FloatField, QuerySet, Value
from django.db.models.functions import Coalesce

from orders.forecast.definitions import DEFAULT_DAYS
from orders.forecast.models import Forecast
from orders.forecast.queries import latest_forecasts, predicted
from orders.sales.models import Customer

SPEND_DEFINITION = (
    "Orders are purchases, so cancelled, unpaid and fully refunded ones do not count. Total spend "
    "is in the store's currency, after refunds and credit notes. Linked records count as one."
)
RISK_DEFINITION = (
    f"Risk is the forecast chance that they make no purchase in the next {DEFAULT_DAYS} days."
)


def with_value(customers: QuerySet[Customer], forecasts: Sequence[Forecast]) -> QuerySet[Any]:
    """Give one forecast for each store. What needs a purchase or a forecast may be None."""

    def summed_up(name: str, *default: int) -> Coalesce:
        whose = F(f"linked__lead__summary__{name}"), F(f"summary__{name}")
        return Coalesce(*whose, *default, output_field=BigIntegerField() if default else None)

    # With no forecast to search, Django would write the whole subtraction as 0.
    risk = 1.0 - predicted("chance_to_buy", forecasts) if forecasts else Value(None, FloatField())
    return customers.annotate(
        order_count=summed_up("purchases", 0),
        total_spent_minor=summed_up("spent_minor", 0),
        first_order_on=summed_up("first_on"),
        last_order_on=summed_up("last_on"),
        risk=risk,
        days_overdue=predicted("days_overdue", forecasts),
        expected_spend_minor=predicted("expected_spend_minor", forecasts),
    )


def value_of(customer: Customer) -> tuple[Any, Forecast | None]:
    """The record with its figures, and the forecast that some of them come from."""
    forecasts = latest_forecasts([customer.store])
    valued = with_value(Customer.objects.select_related("store"), forecasts).get(pk=customer.pk)
    return valued, next(iter(forecasts), None)
