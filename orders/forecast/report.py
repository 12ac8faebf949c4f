"""A forecast as the command, the API and the agent give it."""

from typing import Any

from orders.forecast import definitions
from orders.forecast.models import Forecast
from orders.sales.queries import data_runs_to

_TOTALS = (
    *("as_of", "days", "customers", "expected_buyers", "expected_purchases"),
    *("expected_spend_minor", "overdue", "at_risk_minor", "second_purchase_days", "backtest"),
)


def report_of(forecast: Forecast) -> dict[str, Any]:
    return {
        "store": forecast.store.code,
        "currency": forecast.store.currency,
        **{name: getattr(forecast, name) for name in _TOTALS},
        "metric_version": forecast.version,
        "definition": definitions.FORECAST,
        "definitions": {
            "overdue": definitions.OVERDUE,
            "at_risk_minor": definitions.AT_RISK,
            "backtest": definitions.BACKTEST,
        },
        "data_runs_to": data_runs_to(forecast.store),
    }
