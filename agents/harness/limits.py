"""What a run may use. Each limit is checked before a call, never only after it."""

from collections.abc import Callable
from dataclasses import dataclass

from agents.harness.types import Ending, FinalResult

_LEAST_USEFUL_OUTPUT = 1024


@dataclass(frozen=True)
class Limits:
    steps: int = 12
    tool_calls: int = 8
    corrections: int = 2  # A rejected ending goes back to the model this many times.
    seconds: float = 300
    tokens: int = 100_000  # This counts input and output over the whole run.
    cost_micros: int | None = None
    context_tokens: int = 12_000  # This applies to one request.
    output_tokens: int = 16_000  # This applies to one turn, and includes the model's reasoning.


class Stop(Exception):
    """Ends the run from wherever it has got to."""

    def __init__(self, ending: Ending, answer: str, code: str = "") -> None:
        super().__init__(answer)
        self.result = FinalResult(ending, answer, code)


def exhausted(code: str, limit: str) -> Stop:
    return Stop(Ending.BUDGET_EXHAUSTED, f"The run stopped at {limit}.", code)


def affordable_output(wanted: int, price: Callable[[int], int | None], left: int | None) -> int:
    """A turn seldom uses all of its room, so it gets less room before the run is stopped."""
    while left is not None and wanted > _LEAST_USEFUL_OUTPUT and (price(wanted) or 0) > left:
        wanted = max(wanted // 2, _LEAST_USEFUL_OUTPUT)
    return wanted


def require_money(worst_case: int | None, left: int | None, code: str, limit: str) -> None:
    """Both amounts are in millionths of a dollar. None is an unknown price, or no limit."""
    if left is None:
        return
    if worst_case is None:
        raise Stop(
            Ending.BUDGET_EXHAUSTED,
            f"The model's price is not known, so it cannot be held to {limit}. "
            "Set its price, or lift the limit.",
            "unknown_price",
        )
    if worst_case > left:
        raise exhausted(code, limit)
