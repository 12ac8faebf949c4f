"""Whether a campaign worked, by the best evidence that there is for it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from agents.campaigns.models import Campaign
from agents.proposals.models import Proposal
from agents.results.comparisons import against_other_stores
from agents.results.holdouts import HoldoutChecks
from agents.results.schemas import (
    ArmAgainstArm,
    Compared,
    GroupResults,
    HoldoutLift,
    Increment,
    Pending,
    ProposalResults,
    Redemptions,
    Results,
)
from agents.results.trial import Trial
from agents.results.verdict import verdict_on
from agents.results.windows import why_too_early, window_of
from orders.experiments.contrasts import Contrast, compare_groups, comparisons_among, contrast
from orders.experiments.margin import margin_of
from orders.experiments.outcomes import Group
from orders.experiments.pooling import HOLDOUT, Sale
from orders.imports.queries import import_is_running
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict


def campaign_results(campaign: Campaign) -> Results:
    return measure(Trial(campaign))


def results_of(proposal: Proposal, compare_with: Sequence[Store] = ()) -> ProposalResults:
    return measure_proposal(proposal, Trial(proposal), compare_with)


def measure(trial: Trial) -> Results:
    results = _figures(trial)
    if not trial.started:
        return results
    if HOLDOUT in trial.groups and trial.recipients.people:
        holdout = HoldoutChecks(trial)
        results.method, results.split = "holdout", holdout.checks()
        if why := holdout.why_spoilt():
            results.status = "not_identified"
            results.summary = f"The test is spoilt, so it gives no verdict: {why}."
            return results
        results.cautions += holdout.cautions()
    elif len(trial.arms) == 1 and not trial.subject.holdout_percent:
        results.status = "not_identified"
        results.summary = (
            "The effect cannot be identified: nobody was held out, so nothing shows how many "
            "would have purchased anyway."
        )
        return results
    else:
        results.method = "holdout" if trial.subject.holdout_percent else "between_arms"
    if not trial.measured:
        results.status = "too_early"
        results.summary = f"Too early: {why_too_early(trial.store, window_of(trial.started[0]))}."
        return results
    _add_estimates(results, trial)
    results.status = "measured"
    results.finding, results.summary = verdict_on(results)
    return results


def measure_proposal(
    proposal: Proposal, trial: Trial, compare_with: Sequence[Store] = ()
) -> ProposalResults:
    pooled = measure(trial)
    groups = [group for group in (*pooled.arms, pooled.holdout) if group and group.customers]
    results = ProposalResults(**{**dict(pooled), "arms": groups}, proposal=str(proposal.pk))
    if not trial.started:
        return results
    if trial.is_plain and len(trial.groups) < 2:
        return against_other_stores(results, trial.started[0], compare_with)
    refuse_other_stores(trial, compare_with)
    if results.status == "measured" and HOLDOUT in trial.groups and trial.recipients.people:
        # Programs rely on this field having its intervals, however few people purchased.
        lift = contrast(
            trial.recipients, trial.groups[HOLDOUT], results.comparisons, fewest_expected=0
        )
        revenue = lift.revenue_per_customer_minor
        extra = Increment.of(revenue, len(trial.recipients.people))
        results.lift = HoldoutLift(lift.conversion, revenue, extra.amount_minor, extra.ci95_minor)
    return results


def refuse_other_stores(trial: Trial, compare_with: Sequence[Store]) -> None:
    if compare_with and not trial.is_plain:
        raise Conflict("not_comparable", "A campaign's sends cannot be compared with other stores.")
    if compare_with and len(trial.groups) > 1:
        raise Conflict("not_comparable", "This campaign has a holdout, which is better evidence.")


def _figures(trial: Trial) -> Results:
    """What each group did, before anything is concluded from it."""
    holdout, arms = _group_figures(trial, trial.groups, trial.sales)
    for key, arm in enumerate(trial.arms):
        if arm.has_codes and key in trial.groups:
            arms[key] = replace(arms[key], redemptions=_redemptions(trial, [key]))
    has_issued = trial.started and trial.has_codes
    return Results(
        campaign=None if trial.is_plain else str(trial.subject.pk),
        currency=trial.store.currency,
        status="not_started",
        summary="Nobody has got it, so there is nothing to measure.",
        window=trial.span if trial.started else None,
        sends=len(trial.counted),
        pending=_pending(trial),
        margin_percent=trial.store.margin_percent,
        holdout=holdout,
        arms=arms,
        redemptions=_redemptions(trial, list(trial.groups)) if has_issued else None,
        cautions=list(_cautions(trial)),
    )


def _group_figures(
    trial: Trial, groups: Mapping[int, Group], sales: Sequence[Sale]
) -> tuple[GroupResults | None, list[GroupResults]]:
    """The holdout's, and each arm's."""
    orders = Counter(trial.group_of(sale.person) for sale in sales)
    margin = margin_of(trial.store)

    def figures(key: int) -> GroupResults:
        if not (group := groups.get(key)):
            return GroupResults(trial.label_of(key), trial.name_of(key))
        size = len(group.people)
        return GroupResults(
            arm=trial.label_of(key),
            name=trial.name_of(key),
            customers=size,
            purchasers=group.purchasers,
            conversion=group.conversion().mean,
            orders=orders[key],
            revenue_minor=group.revenue_minor,
            revenue_per_customer_minor=group.revenue().mean,
            profit_minor=None if margin is None else round(group.profit(margin).mean * size),
        )

    holdout = figures(HOLDOUT) if trial.subject.holdout_percent else None
    return holdout, [figures(key) for key in range(len(trial.arms))]


def _add_estimates(results: Results, trial: Trial) -> None:
    """A plain proposal has one test, so each of its intervals is a 95% one on its own."""
    sends = len(trial.measured)
    count = 1 if trial.is_plain else comparisons_among(len(trial.groups), sends)
    results.comparisons = count
    results.arms, results.between_arms = _compared(trial, trial.groups, results.arms, count)
    if sends > 1:
        groups, counts = trial.first_window_groups, trial.follow_up.in_first_window
        sales = [sale for sale in trial.sales if counts(sale.person, sale.day)]
        holdout, arms = _group_figures(trial, groups, sales)
        results.first_window = Compared(holdout, *_compared(trial, groups, arms, count))


def _compared(
    trial: Trial, groups: Mapping[int, Group], arms: Sequence[GroupResults], comparisons: int
) -> tuple[list[GroupResults], list[ArmAgainstArm]]:
    contrasts = compare_groups(groups, comparisons, margin_of(trial.store))

    def with_lift(arm: GroupResults, lift: Contrast | None) -> GroupResults:
        if not lift:
            return arm
        profit = lift.profit_per_customer_minor
        return replace(
            arm,
            lift=lift,
            incremental_revenue=Increment.of(lift.revenue_per_customer_minor, arm.customers),
            incremental_profit=Increment.of(profit, arm.customers) if profit else None,
        )

    return [with_lift(arm, contrasts.get((key, HOLDOUT))) for key, arm in enumerate(arms)], [
        ArmAgainstArm(trial.name_of(key), trial.name_of(base), lift)
        for (key, base), lift in contrasts.items()
        if base != HOLDOUT
    ]


def _redemptions(trial: Trial, groups: Sequence[int]) -> Redemptions:
    uses = [use for use in trial.code_uses if trial.group_of(use.redemption.owner) in groups]
    return Redemptions(
        issued=sum(trial.codes_issued[key] for key in groups),
        redeemed=len({use.receipt for use in uses}),
        orders=len({use.redemption.order for use in uses}),
        cost_minor=sum(use.redemption.cost_minor for use in uses),
        estimated_minor=sum(use.redemption.cost_minor for use in uses if use.is_estimate),
        orders_name_codes=trial.orders_name_codes,
    )


def _pending(trial: Trial) -> Pending | None:
    if not (waiting := [send for send in trial.started if send not in trial.counted]):
        return None
    people = {trial.person(pk) for send in waiting for pk, _, _ in trial.draws[send]}
    uses = set(trial.every_code_use) - set(trial.code_uses)
    return Pending(
        sends=len(waiting),
        customers=len(people - trial.follow_up.entries.keys()),
        redemptions=len(uses),
        cost_minor=sum(use.redemption.cost_minor for use in uses),
        next_window=window_of(waiting[0]),
    )


def _cautions(trial: Trial) -> Iterator[str]:
    if trial.started and import_is_running(trial.store):
        yield "An import is still running, so these figures may change."
    if (missed := sum(send.proposal.recipients - send.committed for send in trial.counted)) > 0:
        yield (
            f"{missed:,} of the recipients have not got it. They count as recipients all the "
            "same, since leaving them out would spoil the draw."
        )
    records = {pk for send in trial.counted for pk, _, _ in trial.draws[send]}
    if merged := len(records) - len(trial.follow_up.entries):
        yield f"Records linked since the draw, and counted with their person: {merged:,}."
    is_blind = trial.measured and trial.has_codes and not trial.orders_name_codes
    if is_blind and trial.recipients.purchasers and trial.store.margin_percent is not None:
        yield (
            "No order of these days names a discount code, so profit is charged for none. If "
            "codes were used, it is too high: import the orders again with that column."
        )
