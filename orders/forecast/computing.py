"""Works out what is stored of a forecast: its totals, and a column for each figure of a row."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from orders.forecast.backtest import backtest
from orders.forecast.definitions import AT_RISK_DAYS, MIN_CUSTOMERS, MIN_DAYS, MIN_REPEATERS
from orders.forecast.history import Array, History, Ledger
from orders.forecast.method import Purchasers, predict

# The most that a column of money can hold, with room for rounding.
_MOST_MINOR = 2**62


@dataclass
class Computed:
    numbers: Array  # the purchasers' places in the ledger
    totals: dict[str, Any] = field(default_factory=dict)  # by the fields of Forecast
    columns: dict[str, Array] = field(default_factory=dict)  # by those of CustomerForecast

    def batches(self, leads: Array, size: int) -> Iterator[dict[str, list[Any]]]:
        """Plain values to insert. A masked value becomes None."""
        columns = {"customer_id": leads[self.numbers], **self.columns}
        for start in range(0, len(self.numbers), size):
            yield {name: column[start : start + size].tolist() for name, column in columns.items()}


# The matrices are narrow, and on a busy machine several BLAS threads take three times as long.
@threadpool_limits.wrap(limits=1)
def compute(ledger: Ledger, day: int, days: int) -> Computed:
    now = Purchasers.on(ledger, day)
    second_purchase_days = _second_purchase_days(now.history)
    gaps = _usual_gaps(now.history, second_purchase_days)
    overdue = np.ma.maximum(now.history.silence - gaps, 0)
    is_overdue = overdue.filled(0) > 0
    result = Computed(now.numbers)
    result.totals = {
        "customers": len(now.numbers),
        "overdue": int(is_overdue.sum()),
        "second_purchase_days": second_purchase_days,
    }
    result.columns = {"usual_gap_days": gaps, "days_overdue": overdue}
    if now.are_enough:
        _add_backtest(result, ledger, now, days)
        _add_prediction(result, ledger, now, days, is_overdue)
    else:
        result.totals["problem"] = (
            f"A forecast needs {MIN_CUSTOMERS} customers who first purchased at least {MIN_DAYS} "
            f"days before, and {MIN_REPEATERS} who have purchased again. This store had "
            f"{np.count_nonzero(now.history.age >= MIN_DAYS):,} and {now.repeaters:,}. "
            "Import older orders, or come back later."
        )
    return result


def _second_purchase_days(people: History) -> int | None:
    gaps = people.first_gap[people.repeats > 0]
    return ceil(np.median(gaps)) if len(gaps) else None


def _usual_gaps(people: History, second_purchase_days: int | None) -> Any:
    """In whole days, rounded up. A one-time buyer's is masked if nobody has purchased twice."""
    own = people.span / np.maximum(people.repeats, 1)
    gaps = np.where(people.repeats > 0, own, second_purchase_days or 0)
    return np.ma.masked_equal(np.ceil(gaps).astype("i4"), 0)


def _add_prediction(
    result: Computed, ledger: Ledger, now: Purchasers, days: int, is_overdue: Array
) -> None:
    said = predict(ledger, now, days)
    spent = np.maximum(ledger.totals(now.day, AT_RISK_DAYS).spend[now.numbers], 0)
    money = {
        "expected_spend_minor": said.spend,
        "at_risk_minor": is_overdue * spent * (1 - said.chance),
    }
    for name, amounts in money.items():
        result.columns[name] = np.minimum(amounts, _MOST_MINOR // len(said)).round().astype("i8")
        result.totals[name] = int(result.columns[name].sum())
    result.columns |= {"chance_to_buy": said.chance, "expected_purchases": said.purchases}
    result.totals["expected_buyers"] = float(said.chance.sum())
    result.totals["expected_purchases"] = float(said.purchases.sum())


def _add_backtest(result: Computed, ledger: Ledger, now: Purchasers, days: int) -> None:
    tested = backtest(ledger, now, days)
    result.totals["backtest"] = tested.summary()
    places = np.searchsorted(now.numbers, tested.numbers)
    for name, values in {
        "backtest_tenth": tested.tenths,
        "backtest_chance": tested.predicted.buyers,
        "backtest_predicted": tested.predicted.purchases,
        "backtest_last_period": tested.last_period.purchases,
        "backtest_actual": tested.actual.purchases,
    }.items():
        result.columns[name] = np.ma.masked_all(len(now.numbers), values.dtype)
        result.columns[name][places] = values
