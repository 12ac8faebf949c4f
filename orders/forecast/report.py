"""A forecast as the command, the API and the agent give it."""

from datetime import date
from typing import Any

from orders.forecast import definitions
from orders.forecast.models import Forecast
from orders.forecast.services import forecast_for, require_history
from orders.sales.queries import data_runs_to
from tenants.accounts.models import Store

_TOTALS = (
    *("as_of", "days", "customers", "expected_buyers", "expected_purchases"),
    *("expected_spend_minor", "overdue", "at_risk_minor", "second_purchase_days", "backtest"),
)


def report(
    store: Store, as_of: date | None = None, days: int = definitions.DEFAULT_DAYS
) -> dict[str, Any]:
    return report_of(require_history(forecast_for(store, as_of, days)))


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
