"""Segments to start from."""

from dataclasses import dataclass
from typing import Any

from orders.segments.rules import lapsed


@dataclass(frozen=True)
class ReadyMade:
    name: str
    rules: dict[str, Any]


READY_MADE = {
    "lapsed": ReadyMade("Lapsed customers", lapsed()),
    "one-time": ReadyMade(
        "One-time buyers", {"all": [{"field": "order_count", "op": "eq", "value": 1}]}
    ),
    "best": ReadyMade(
        "Best customers",
        {
            "all": [
                {"field": f"{score}_score", "op": "gte", "value": 4}
                for score in ("recency", "frequency", "monetary")
            ]
        },
    ),
}
