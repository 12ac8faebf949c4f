"""Holds back the latest period, and judges the forecast of it beside the rule "as last period"."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from orders.forecast.history import Array, Columns, Ledger
from orders.forecast.method import Purchasers, predict


@dataclass(frozen=True)
class Outcomes(Columns):
    """What some people did, or were expected to do."""

    buyers: Array  # 1 or 0 for each, or their chance
    purchases: Array
    spend: Array

    def total(self) -> dict[str, float]:
        return {
            "buyers": self.buyers.sum().item(),
            "purchases": self.purchases.sum().item(),
            "spend_minor": round(float(self.spend.sum())),
        }


@dataclass(frozen=True)
class Backtest:
    day: int
    days: int
    numbers: Array  # the people's places in the ledger
    tenths: Array  # 1 for the tenth of them who were the likeliest to buy
    predicted: Outcomes
    last_period: Outcomes
    actual: Outcomes

    def summary(self) -> dict[str, Any]:
        ours, rule = self._scores(self.predicted), self._scores(self.last_period)
        # Where everybody bought or nobody did, there is no ranking, and so nothing is proven.
        ranks_as_well = ours["auc"] is not None and ours["auc"] >= rule["auc"]
        return {
            "as_of": date.fromordinal(self.day).isoformat(),
            "days": self.days,
            **self._totals(slice(None)),
            "scores": {"predicted": ours, "last_period": rule},
            "beats_rule": ranks_as_well and ours["rmse"] < rule["rmse"],
            "tenths": [{"tenth": n, **self._totals(self.tenths == n)} for n in range(1, 11)],
        }

    def _totals(self, which: Any) -> dict[str, Any]:
        return {
            "customers": len(self.numbers[which]),
            "predicted": self.predicted[which].total(),
            "last_period": self.last_period[which].total(),
            "actual": self.actual[which].total(),
        }

    def _scores(self, said: Outcomes) -> dict[str, Any]:
        # The rule gives no chance, so it ranks people by their number of purchases.
        ranked_by = said.buyers if said is self.predicted else said.purchases
        return {
            "auc": auc(ranked_by, self.actual.buyers),
            "rmse": float(np.sqrt(np.mean((said.purchases - self.actual.purchases) ** 2.0))),
        }


def backtest(ledger: Ledger, now: Purchasers, days: int) -> Backtest:
    """At most half of the history is held back, so that the rule has a whole period before it."""
    days = min(days, now.days_of_history // 2)
    then = Purchasers.on(ledger, now.day - days)
    # Someone whose only purchase has been refunded since is no longer a customer to list.
    kept = np.isin(then.numbers, now.numbers)
    said, numbers = predict(ledger, then, days)[kept], then.numbers[kept]

    def outcomes(day: int) -> Outcomes:
        totals = ledger.totals(day, days)[numbers]
        return Outcomes(totals.purchases > 0, totals.purchases, totals.spend)

    tenths = np.empty(len(numbers), "i1")
    tenths[np.argsort(-said.chance, kind="stable")] = np.arange(len(said)) * 10 // len(said) + 1
    predicted = Outcomes(said.chance, said.purchases, said.spend)
    return Backtest(
        then.day, days, numbers, tenths, predicted, outcomes(then.day), outcomes(now.day)
    )


def auc(scores: Array, bought: Array) -> float | None:
    """The chance that a buyer scores above a non-buyer. A tie counts half."""
    buyers, others = np.sort(scores[bought]), np.sort(scores[~bought])
    if not (len(buyers) and len(others)):
        return None
    below, up_to = (np.searchsorted(others, buyers, side).sum() for side in ("left", "right"))
    return float(below + up_to) / (2 * len(buyers) * len(others))
