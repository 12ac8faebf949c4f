"""Finds the forecast that a segment's rules rest on, and refuses one that has not earned it."""

from datetime import date
from typing import Any

from orders.forecast.models import Forecast
from orders.forecast.services import forecast_for, require_proven
from orders.segments.rules import conditions, parse_rules
from tenants.accounts.models import Store

_PREDICTED = {"chance_to_buy_percent", "expected_spend_minor"}


def forecast_behind(
    store: Store, rules: Any, as_of: date | None = None, *, historical: bool = False
) -> Forecast | None:
    """None if no rule needs one. It may take a while to work one out, so hold no lock.

    A `historical` audience is only measured, and gets no campaign, so any forecast will do.
    """
    fields = {condition.field for condition in conditions(parse_rules(rules))}
    if fields.isdisjoint({*_PREDICTED, "days_overdue"}):
        return None
    forecast = forecast_for(store, as_of)
    return forecast if historical or fields.isdisjoint(_PREDICTED) else require_proven(forecast)
