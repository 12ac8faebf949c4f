"""Whether a campaign worked, by the best evidence that there is for it."""

from collections.abc import Iterator, Sequence
from typing import IO, Any, Literal

from django.db.models import Q, QuerySet
from pydantic import BaseModel

from agents.ledger.models import Execution
from agents.proposals.models import Proposal, Recipient
from agents.results.comparisons import ComparisonStore, comparison_stores, require_usable
from agents.results.holdouts import Assignment, CampaignArm, HoldoutLift, SplitCheck
from agents.results.redemptions import Redemptions, redemptions_of
from agents.results.windows import campaigns_during, started_campaigns, why_too_early, window_of
from orders.experiments.estimates import Interval
from orders.experiments.outcomes import Window, orders_during
from orders.experiments.stores import Audiences, StoreComparison
from orders.files.writing import write_csv
from orders.imports.queries import import_is_running
from orders.sales.people import lead_id
from tenants.accounts.models import Store
from tenants.base.money import to_decimal
from tenants.base.refusals import Conflict, Refusal

VERSION = "campaign_lift/1"
DEFINITIONS = {
    "conversion": (
        "The share of a group with a purchase in the window, with or without the coupon. Everyone "
        "who was assigned to the group counts."
    ),
    "revenue_per_customer": (
        "The group's paid orders in the window, after discounts and less refunds and credit notes, "
        "in the store's currency, over everyone in the group."
    ),
    "redemptions": (
        "Codes of this campaign that stand on a purchase in the window. Revenue is counted after "
        "discounts, so their cost has already been taken off it."
    ),
    "comparison": (
        "In each store and period: those who met the segment's rules on its eve. The estimate is "
        "this store's change from the period before, less that of the comparison stores."
    ),
}


class CampaignResults(BaseModel):
    """An estimate is null unless `status` is `measured`. The arms then show the figures so far."""

    proposal: str
    currency: str
    status: Literal["not_started", "too_early", "measured", "not_identified"]
    summary: str
    method: Literal["holdout", "difference_in_differences"] | None = None
    window: Window | None = None
    arms: list[CampaignArm] = []
    lift: HoldoutLift | None = None
    split: list[SplitCheck] = []
    redemptions: Redemptions | None = None
    comparison: StoreComparison | None = None
    comparison_stores: list[ComparisonStore] = []
    cautions: list[str] = []
    definitions: dict[str, str] = DEFINITIONS
    metric_version: str = VERSION


def results_of(proposal: Proposal, compare_with: Sequence[Store] = ()) -> CampaignResults:
    known: dict[str, Any] = {"proposal": str(proposal.pk), "currency": proposal.currency}
    if not (execution := _started(proposal)):
        summary = "Nobody has got it, so there is nothing to measure."
        return CampaignResults(**known, status="not_started", summary=summary)
    window = window_of(execution)
    assignment = Assignment(execution, window)
    known |= {
        "window": window,
        "arms": assignment.arms(),
        "redemptions": redemptions_of(execution, window) if proposal.is_coupon else None,
        "cautions": [*_cautions(execution), *assignment.cautions()],
    }
    if not assignment.has_both_arms:
        return _without_holdout(execution, window, list(dict.fromkeys(compare_with)), known)
    if compare_with:
        raise Conflict("not_comparable", "This campaign has a holdout, which is better evidence.")
    known |= {"method": "holdout", "split": assignment.checks()}
    if why := assignment.why_spoilt():
        summary = f"The test is spoilt, so it gives no verdict: {why}."
        return CampaignResults(**known, status="not_identified", summary=summary)
    if why := why_too_early(execution.store, window):
        return CampaignResults(**known, status="too_early", summary=f"Too early: {why}.")
    lift = assignment.lift()
    summary = _finding(lift.conversion.difference, lift.conversion.ci95, "Against the holdout")
    return CampaignResults(**known, status="measured", summary=summary, lift=lift)


def customer_rows(proposal: Proposal, compare_with: Sequence[Store] = ()) -> IO[bytes]:
    """The rows behind the figures, as `lift` and `did` read them. Ids only, and no contacts."""
    if not (execution := _started(proposal)):
        raise Conflict("not_started", "Nobody has got it yet. Ask again once it is carried out.")
    window, currency = window_of(execution), proposal.currency
    if compare_with:
        require_usable(compare_with, comparison_stores(execution, window))
        audiences = _audiences(execution, list(dict.fromkeys(compare_with)), window)
        header: tuple[str, ...] = ("customer", "treated", "after")
        rows: Any = (((pk, int(t), int(after)), got) for t, after, pk, got in audiences.rows())
    else:
        header, groups = ("customer", "arm"), Assignment(execution, window).groups()
        rows = (((pk, arm), group.of(pk)) for arm, group in groups.items() for pk in group.people)
    return write_csv(
        (*header, "purchased", "revenue"),
        ((*who, int(got.purchased), to_decimal(got.revenue_minor, currency)) for who, got in rows),
    )


def purchases_of(proposal: Proposal, window: Window) -> QuerySet[Any]:
    """The purchases of both groups, on any of a person's records, each with `held_out`."""
    drawn = Recipient.objects.filter(proposal=proposal).annotate(person=lead_id("customer__"))
    people, held_out = (rows.values("person") for rows in (drawn, drawn.filter(held_out=True)))
    return (
        orders_during(proposal.store, window)
        .alias(person=lead_id("customer__"))
        .filter(is_purchase=True, person__in=people)
        .annotate(held_out=Q(person__in=held_out))
    )


def _started(proposal: Proposal) -> Execution | None:
    if not proposal.snapshot_id:
        raise Conflict("not_a_campaign", "Only a coupon or a tag for a segment has results.")
    return started_campaigns().filter(proposal=proposal).first()


def _audiences(execution: Execution, stores: Sequence[Store], window: Window) -> Audiences:
    return Audiences(execution.proposal.campaign_snapshot.segment, stores, window)


def _without_holdout(
    execution: Execution, window: Window, chosen: Sequence[Store], known: dict[str, Any]
) -> CampaignResults:
    known["comparison_stores"] = offered = comparison_stores(execution, window)
    require_usable(chosen, offered)

    def not_identified(why: str) -> CampaignResults:
        summary = f"The effect cannot be identified: {why}"
        return CampaignResults(**known, status="not_identified", summary=summary)

    if all(store.obstacle for store in offered):
        return not_identified(
            "nobody was held out, and no other store can stand in. Some recipients would have "
            "purchased anyway, and nothing shows how many."
        )
    if why := why_too_early(execution.store, window):
        return CampaignResults(**known, status="too_early", summary=f"Too early: {why}.")
    if not chosen:
        return not_identified("nobody was held out. Choose stores to compare with for an estimate.")
    try:
        comparison = _audiences(execution, chosen, window).compare()
    except Refusal as refusal:
        if refusal.code != "not_identified":
            raise
        return not_identified(
            "this store and the comparison stores each need customers who meet the segment's "
            "rules, in the window and in the period before."
        )
    known["cautions"] += _comparison_cautions(execution, window, comparison)
    estimate = comparison.conversion
    opening = "If the stores would otherwise have moved alike"
    return CampaignResults(
        **known,
        status="measured",
        method="difference_in_differences",
        summary=_finding(estimate.estimate, estimate.ci95, opening),
        comparison=comparison,
    )


def _finding(estimate: float, interval: Interval | None, opening: str) -> str:
    if interval is None:
        return f"{opening}, conversion moved by {estimate * 100:+.1f} points, with no interval."
    low, high = interval
    figures = f"{estimate * 100:+.1f} points (95% interval {low * 100:+.1f} to {high * 100:+.1f})"
    if low <= 0 <= high:
        return f"{opening}, no effect on conversion can be told from chance: {figures}."
    return f"{opening}, the campaign {'raised' if low > 0 else 'lowered'} conversion: {figures}."


def _cautions(execution: Execution) -> Iterator[str]:
    if import_is_running(execution.store):
        yield "An import is still running, so these figures may change."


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
