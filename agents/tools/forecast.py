"""The store's forecast in total, with how far its backtest lets a reader trust it."""

from agents.tools.base import Result
from orders.forecast import definitions
from orders.forecast.models import Forecast
from orders.forecast.services import require_history
from tenants.base.money import format_money


def expected(forecast: Forecast) -> Result:
    require_history(forecast)
    currency, test = forecast.store.currency, forecast.backtest or {}
    spend = format_money(forecast.expected_spend_minor or 0, currency)
    return {
        "summary": f"In the {forecast.days} days after {forecast.as_of}, existing customers are "
        f"expected to spend {spend}, in {forecast.expected_purchases:,.0f} purchases. "
        f"{forecast.expected_buyers:,.0f} of the {forecast.customers:,} customers are expected to "
        f"purchase.{_caution(forecast)}",
        "backtest": f"For the {test['days']} days after {test['as_of']}, it forecast "
        f"{format_money(test['predicted']['spend_minor'], currency)}, and they spent "
        f"{format_money(test['actual']['spend_minor'], currency)}.",
        "beats_the_rule_as_last_period": forecast.is_proven,
        "definition": definitions.FORECAST,
    }


def at_risk(forecast: Forecast) -> Result:
    """Who is overdue needs no model, so it is told even where the history is too little."""
    summary = f"{forecast.overdue:,} of {forecast.customers:,} customers are overdue."
    if forecast.at_risk_minor is None:
        summary += f" The revenue at risk is unknown. {forecast.problem}"
    else:
        amount = format_money(forecast.at_risk_minor, forecast.store.currency)
        summary = f"The revenue at risk is {amount}. {summary}{_caution(forecast)}"
    return {
        "summary": summary,
        "as_of": str(forecast.as_of),
        "definition": definitions.AT_RISK,
        "days_overdue": definitions.OVERDUE,
    }


def _caution(forecast: Forecast) -> str:
    unproven = " The forecast is unproven: it did no better than repeating the last period."
    return "" if forecast.is_proven else unproven
