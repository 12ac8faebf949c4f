"""`read_metric`, which gives every figure that a viewer can see on the pages."""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import date, timedelta
from typing import Annotated, Literal

from pydantic import Field

from agents.controls.budgets import overrun_warning, standings
from agents.controls.models import Purpose
from agents.controls.policy import current_policy
from agents.harness.context import ECHOES, STATISTICS
from agents.harness.types import Effect
from agents.tools import ads, customer_value, forecast, monthly
from agents.tools.arguments import AsOf
from agents.tools.base import Result, tool
from agents.tools.products import leading_products, one_product
from agents.tools.wording import change_in_points, month_name, page, percent
from orders.forecast.definitions import DEFAULT_DAYS
from orders.forecast.models import Forecast
from orders.forecast.services import forecast_for
from orders.imports.queries import import_is_running
from orders.metrics.parameters import Month
from orders.metrics.periods import DEFAULT_MONTHS, MAX_MONTHS, Period, Span, last_day, period_of
from orders.metrics.queries import DEFAULT_WINDOW_DAYS, repeat_rate
from orders.products import sales
from tenants.accounts.queries import store_by_code
from tenants.base.money import format_money
from tenants.base.refusals import Refusal, invalid
from tenants.base.schemas import Name, Sentence, StrictSchema

Metric = Literal[
    "repeat_rate",
    "net_revenue",
    "new_and_returning",
    "cohorts",
    "products",
    "time_between_orders",
    "forecast",
    "at_risk",
    "average_order_value",
    "lifetime_value",
    "acquisition_cost",
    "ad_spend",
    "budgets",
]
# The word of each metric's name that marks it out. Revenue is last, as others include it.
METRIC_WORDS: dict[Metric, str] = {
    "repeat_rate": "repeat",
    "new_and_returning": "returning",
    "cohorts": "cohort",
    "products": "product",
    "time_between_orders": "between orders",
    "forecast": "forecast",
    "at_risk": "risk",
    "average_order_value": "order value",
    "lifetime_value": "lifetime",
    "acquisition_cost": "acquisition",
    "ad_spend": "ad",
    "budgets": "budget",
    "net_revenue": "revenue",
}
WITH_A_WINDOW: tuple[Metric, ...] = ("repeat_rate", "products", "forecast", "at_risk")
_WHICH_METRIC = (
    "repeat_rate: the share who buy again. net_revenue: sales by month, and the best month. "
    "products: which product sells most, earns most or is refunded most. forecast: future spend. "
    "at_risk: overdue customers. budgets: what is left to spend on offers or refunds."
)


class MetricArguments(StrictSchema):
    store: Name
    metric: Annotated[Metric, Field(description=_WHICH_METRIC)] = "repeat_rate"
    month: Annotated[Month | None, Field(description="YYYY-MM, only if a month is named.")] = None
    as_of: AsOf = None
    window_days: Annotated[
        int | None, Field(description="Only if days are named: to buy again in, or to forecast.")
    ] = None
    product: Annotated[Sentence, Field(description="Only if a product is named.")] = ""


def _summary(result: Result) -> str:
    """Runs that were stored before there were other metrics have no summary."""
    earlier = "{numerator:,} of {denominator:,} customers purchased again."
    return str(result.get("summary") or earlier.format(**result))


class FigureTools:
    @tool(Effect.READ, summary=_summary)
    def read_metric(self, arguments: MetricArguments) -> Result:
        """One of the store's figures, with its changes and its definition."""
        store = store_by_code(arguments.store)
        metric = arguments.metric
        if arguments.product and metric == "net_revenue":
            metric = "products"
        if arguments.product and metric != "products":
            raise invalid("For one product, call it again with the metric `products`.")
        period = period_of(store, arguments.as_of, MAX_MONTHS)
        window = [f"{arguments.window_days} days"] if arguments.window_days else []
        return {
            ECHOES: window,
            **_READERS[metric](period, arguments),
            "store": store.code,
            "data_runs_to": period.data_runs_to and str(period.data_runs_to),
            "import_running": import_is_running(store),
            STATISTICS: True,
        }


Reader = Callable[[Period, MetricArguments], Result]


def _by_month(read: Callable[[Period, date | None], Result]) -> Reader:
    def reader(period: Period, asked: MetricArguments) -> Result:
        return {**read(period, asked.month), **_page("Figures", "figures", period, period.as_of)}

    return reader


def _by_year(read: Callable[[Period, date | None], Result]) -> Reader:
    def reader(period: Period, asked: MetricArguments) -> Result:
        # A month that is named may lie further back than the usual twelve.
        months = period if asked.month else replace(period, length=DEFAULT_MONTHS)
        shown_on = _page("Customer value", "customer_value", period, period.as_of)
        span = [] if asked.month else [f"{DEFAULT_MONTHS} months"]
        return {**read(months, asked.month), **shown_on, ECHOES: span}

    return reader


def _from_forecast(read: Callable[[Forecast], Result]) -> Reader:
    def reader(period: Period, asked: MetricArguments) -> Result:
        days = DEFAULT_DAYS if asked.window_days is None else asked.window_days
        made = forecast_for(period.store, _day(period, asked), days)
        where = {"store": period.store.code, "as_of": made.as_of, "days": days}
        return {**read(made), **page("Forecast", "tenant:forecast", **where)}

    return reader


def _repeat_rate(period: Period, asked: MetricArguments) -> Result:
    days = DEFAULT_WINDOW_DAYS if asked.window_days is None else asked.window_days
    now = repeat_rate(period.store, _day(period, asked), days)
    summary = f"There is no repeat rate on {now.as_of}: nobody had been a customer for {days} days."
    changes = {}
    if now.rate is not None:
        summary = (
            f"The repeat rate on {now.as_of} is {percent(now.rate)}: {now.numerator:,} of "
            f"{now.denominator:,} customers purchased again within {days} days."
        )
        for name, back in (("a_month_earlier", 30), ("a_year_earlier", 365)):
            then = repeat_rate(period.store, now.as_of - timedelta(back), days)
            if then.rate is not None:
                moved = change_in_points(now.rate, then.rate)
                changes[name] = f"It is {moved} from {percent(then.rate)} on {then.as_of}."
    return {
        "summary": summary,
        **changes,
        **asdict(now),
        "as_of": str(now.as_of),
        **_page("Figures", "figures", period, now.as_of),
    }


def _products(period: Period, asked: MetricArguments) -> Result:
    days = sales.DEFAULT_WINDOW_DAYS if asked.window_days is None else asked.window_days
    sold = sales.Sales(period_of(period.store, _day(period, asked)), asked.month, days)
    return one_product(sold, asked.product) if asked.product else leading_products(sold)


def _ad_spend(period: Period, asked: MetricArguments) -> Result:
    last = last_day(asked.month) if asked.month else asked.as_of or date.max
    return ads.latest_reports(period.store, Span(asked.month or date.min, last))


def _budgets(period: Period, asked: MetricArguments) -> Result:
    currency, policy = period.store.currency, current_policy()
    lines = {}
    for each in standings():
        if each.currency == currency or each.purpose == Purpose.MODEL:
            amounts = each.limit_minor, each.left_minor, each.spent_minor, each.reserved_minor
            limit, left, spent, reserved = (format_money(a or 0, each.currency) for a in amounts)
            room = "no limit" if each.limit_minor is None else f"{left} left of {limit}"
            lines[each.purpose] = (
                f"The {each.purpose} budget for {month_name(each.month)} has {room}, with {spent} "
                f"spent and {reserved} reserved. {overrun_warning(each.purpose, each.currency)}"
            ).strip()
    return {
        "summary": lines.pop(Purpose.OFFERS, "There is no budget for offers."),
        **lines,
        "policy": {
            "largest_coupon": format_money(policy.largest_coupon_minor.get(currency, 0), currency),
            "largest_percentage": f"{policy.largest_percent}%",
            "allowed_tags": policy.allowed_tags,
        },
        "definition": "All the stores share these monthly budgets. Approval reserves the money.",
        **page("Budgets", "tenant:budgets"),
    }


def _day(period: Period, asked: MetricArguments) -> date:
    """A figure that belongs to a day is read at the end of the month that was asked for."""
    if asked.month and asked.month > period.through:
        advice = f"The figures run to {period.through}. Call it again without `month`."
        raise Refusal("no_data", advice)
    return min(last_day(asked.month), period.through) if asked.month else period.as_of


def _page(title: str, name: str, period: Period, as_of: date) -> Result:
    return page(title, f"tenant:{name}", store=period.store.code, as_of=as_of)


_READERS: dict[Metric, Reader] = {
    "repeat_rate": _repeat_rate,
    "net_revenue": _by_month(monthly.net_revenue),
    "new_and_returning": _by_month(monthly.new_and_returning),
    "cohorts": _by_month(monthly.cohorts),
    "products": _products,
    "time_between_orders": _by_year(customer_value.time_between_orders),
    "forecast": _from_forecast(forecast.expected),
    "at_risk": _from_forecast(forecast.at_risk),
    "average_order_value": _by_year(customer_value.average_order_value),
    "lifetime_value": _by_year(customer_value.cohort_revenue),
    "acquisition_cost": _by_year(customer_value.acquisition_cost),
    "ad_spend": _ad_spend,
    "budgets": _budgets,
}
