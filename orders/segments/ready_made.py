"""Segments to start from. Their days follow the store's own time to a second purchase."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from typing import Any

from orders.forecast.queries import latest_forecasts
from orders.segments.rules import MAX_DAYS, lapsed
from tenants.accounts.models import Store

LIKELY_PERCENT = 70
# This stands in for the rhythm of a store that has too little history to show its own.
_USUAL_RHYTHM = 30


@dataclass(frozen=True)
class ReadyMade:
    name: str
    rules: dict[str, Any]


def ready_made(rhythm: int = _USUAL_RHYTHM) -> dict[str, ReadyMade]:
    best = [_rule(f"{score}_score", "gte", 4) for score in ("recency", "frequency", "monetary")]
    once, valuable = _rule("order_count", "eq", 1), _rule("monetary_score", "gte", 4)
    return {
        "lapsed": ReadyMade("Lapsed customers", lapsed(rhythm, min(3 * rhythm, MAX_DAYS))),
        "one-time": ReadyMade("One-time buyers", {"all": [once]}),
        "best": ReadyMade("Best customers", {"all": best}),
        "valuable-overdue": ReadyMade(
            "Valuable and overdue",
            {"all": [valuable, _rule("days_overdue", "gte", ceil(rhythm / 4))]},
        ),
        "second-order": ReadyMade(
            "Due for a second order", {"all": [once, _rule("days_overdue", "between", [1, rhythm])]}
        ),
        "likely": ReadyMade(
            "Likely to buy anyway", {"all": [_rule("chance_to_buy_percent", "gte", LIKELY_PERCENT)]}
        ),
    }


def ready_made_for(stores: Iterable[Store]) -> dict[Store, dict[str, ReadyMade]]:
    stores = list(stores)
    known = [forecast for forecast in latest_forecasts(stores) if not forecast.problem]
    rhythms = {forecast.store_id: forecast.second_purchase_days for forecast in known}
    return {store: ready_made(rhythms.get(store.pk) or _USUAL_RHYTHM) for store in stores}


def without_likely_buyers(rules: dict[str, Any]) -> dict[str, Any]:
    """Someone who has never purchased has no chance on record, and stays in."""
    never = _rule("order_count", "eq", 0)
    unlikely = {"any": [_rule("chance_to_buy_percent", "lt", LIKELY_PERCENT), never]}
    required = rules.get("all", [rules])
    return rules if unlikely in required else {"all": [*required, unlikely]}


def _rule(field: str, op: str, value: Any) -> dict[str, Any]:
    return {"field": field, "op": op, "value": value}
