"""Shopify gives each app a bucket of points for each shop, and says in every reply what is left."""

import time
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

_USUAL_COST = 10.0


@dataclass
class Bucket:
    """This process's estimate. Other processes draw on the same points, so it can be too high."""

    size: float = 1000
    points: float = 1000
    rate: float = 100
    seen: float = 0
    costs: dict[str, float] = field(default_factory=dict)  # by operation, as last asked

    def wait_for(self, operation: str, spare: float = 0) -> float:
        """Seconds until the operation can run and leave `spare` points."""
        needed = min(self.costs.get(operation, _USUAL_COST) + spare, self.size)
        points = self.points + (time.monotonic() - self.seen) * self.rate
        return max(0, needed - points) / self.rate

    def learn(self, operation: str, body: Any) -> None:
        try:
            cost = body["extensions"]["cost"]
            status = cost["throttleStatus"]
            names = ("maximumAvailable", "currentlyAvailable", "restoreRate")
            size, points, rate = (float(status[name]) for name in names)
            self.costs[operation] = float(cost["requestedQueryCost"])
        except (TypeError, KeyError, ValueError):
            return
        self.size, self.points, self.rate, self.seen = size, points, max(rate, 1), time.monotonic()


@lru_cache(maxsize=1000)
def bucket_of(connection_id: object) -> Bucket:
    return Bucket()
