"""Which stores can stand in for a holdout."""

from collections.abc import Sequence
from dataclasses import dataclass

from agents.ledger.models import Execution
from agents.results.windows import campaigns_during, why_too_early
from orders.experiments.outcomes import Window
from orders.sales.queries import data_runs_to
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict


@dataclass(frozen=True)
class ComparisonStore:
    store: str
    name: str
    obstacle: str  # This is empty if the store can be used.


def comparison_stores(execution: Execution, window: Window) -> list[ComparisonStore]:
    both_periods = Window(window.previous().first_day, window.last_day)
    busy = {other.store_id for other in campaigns_during(both_periods)}
    is_open = execution.store.today() <= window.last_day

    def obstacle(store: Store) -> str:
        if store.currency != execution.store.currency:
            return f"it sells in {store.currency}"
        if store.pk in busy:
            return "it ran a campaign of its own in these days or the period before"
        if data_runs_to(store) is None:
            return "it has no orders"
        if not is_open and why_too_early(store, window):
            return f"its orders do not yet cover {window.last_day}"
        return ""

    others = Store.objects.exclude(pk=execution.store_id)
    return [ComparisonStore(store.code, store.name, obstacle(store)) for store in others]


def require_usable(chosen: Sequence[Store], offered: Sequence[ComparisonStore]) -> None:
    obstacles = {one.store: one.obstacle for one in offered}
    for store in chosen:
        if why := obstacles.get(store.code, "the campaign ran there"):
            raise Conflict(
                "not_comparable", f"{store} cannot be compared with: {why}. Choose another store."
            )
