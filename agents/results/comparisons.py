"""Without a holdout, a plain proposal can be compared with other stores."""

from collections.abc import Iterator, Sequence
from typing import IO

from agents.ledger.models import Execution
from agents.results.schemas import ComparisonStore, ProposalResults, Status
from agents.results.windows import campaigns_during, why_too_early, window_of
from orders.experiments.estimates import Interval
from orders.experiments.outcomes import Window
from orders.experiments.stores import Audiences, StoreComparison
from orders.files.writing import write_csv
from orders.sales.queries import data_runs_to
from tenants.accounts.models import Store
from tenants.base.money import to_decimal
from tenants.base.refusals import Conflict, Refusal


def against_other_stores(
    results: ProposalResults, execution: Execution, chosen: Sequence[Store]
) -> ProposalResults:
    window = window_of(execution)
    offered = comparison_stores(execution, window)
    require_usable(chosen, offered)
    results.method, results.finding, results.comparison_stores = None, None, offered

    def ending(status: Status, summary: str) -> ProposalResults:
        results.status, results.summary = status, summary
        return results

    def not_identified(why: str) -> ProposalResults:
        return ending("not_identified", f"The effect cannot be identified: {why}")

    if all(store.obstacle for store in offered):
        return not_identified(
            "nobody was held out, and no other store can stand in. Some recipients would have "
            "purchased anyway, and nothing shows how many."
        )
    if why := why_too_early(execution.store, window):
        return ending("too_early", f"Too early: {why}.")
    if not chosen:
        return not_identified("nobody was held out. Choose stores to compare with for an estimate.")
    try:
        comparison = _audiences(execution, chosen).compare()
    except Refusal as refusal:
        if refusal.code != "not_identified":
            raise
        return not_identified(
            "this store and the comparison stores each need customers who meet the segment's "
            "rules, in the window and in the period before."
        )
    results.method, results.comparison = "difference_in_differences", comparison
    results.cautions += _comparison_cautions(execution, window, comparison)
    return ending("measured", _finding(comparison.conversion.estimate, comparison.conversion.ci95))


def comparison_rows(execution: Execution, chosen: Sequence[Store]) -> IO[bytes]:
    """The rows behind the comparison, as the `did` command reads them."""
    require_usable(chosen, comparison_stores(execution, window_of(execution)))
    currency = execution.proposal.currency
    return write_csv(
        ("customer", "treated", "after", "purchased", "revenue"),
        (
            (
                pk,
                int(treated),
                int(after),
                int(got.purchased),
                to_decimal(got.revenue_minor, currency),
            )
            for treated, after, pk, got in _audiences(execution, chosen).rows()
        ),
    )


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


def _audiences(execution: Execution, stores: Sequence[Store]) -> Audiences:
    segment = execution.proposal.campaign_snapshot.segment
    return Audiences(segment, list(dict.fromkeys(stores)), window_of(execution))


def _finding(estimate: float, interval: Interval | None) -> str:
    opening = "If the stores would otherwise have moved alike"
    if interval is None:
        return f"{opening}, conversion moved by {estimate * 100:+.1f} points, with no interval."
    low, high = interval
    figures = f"{estimate * 100:+.1f} points (95% interval {low * 100:+.1f} to {high * 100:+.1f})"
    if low <= 0 <= high:
        return f"{opening}, no effect on conversion can be told from chance: {figures}."
    return f"{opening}, the campaign {'raised' if low > 0 else 'lowered'} conversion: {figures}."


def _comparison_cautions(
    execution: Execution, window: Window, comparison: StoreComparison
) -> Iterator[str]:
    if comparison.earlier_trends_parallel is None:
        yield "There is too little history to see whether the stores moved alike before."
    elif not comparison.earlier_trends_parallel:
        yield "The stores did not move alike before the campaign, so do not rely on this estimate."
    both_periods = Window(window.previous().first_day, window.last_day)
    others = [other for other in campaigns_during(both_periods) if other != execution]
    if any(other.store_id == execution.store_id for other in others):
        yield "The effect of another campaign of this store, then or just before, is mixed in."
    audience = comparison.periods[-1].customers
    if execution.committed < 0.9 * audience:
        yield (
            f"It reached {execution.committed:,} of the {audience:,} customers who met the rules. "
            "The estimate is an average over them all."
        )
    yield "The interval allows for chance among customers, but not for events that hit one store."
