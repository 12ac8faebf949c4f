"""The context of `agents/results_fragment.html`, for a campaign or a proposal."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.utils.http import urlencode

from agents.campaigns.models import Campaign
from agents.proposals.models import Proposal
from agents.results import lists
from agents.results.queries import measure, measure_proposal
from agents.results.schemas import ArmAgainstArm, GroupResults, ProposalResults, Results
from agents.results.trial import Trial
from orders.experiments.contrasts import Contrast
from orders.experiments.estimates import Difference
from orders.experiments.stores import StoreComparison
from tenants.accounts.models import Store
from tenants.base.money import to_decimal
from tenants.web import charts
from tenants.web.filters import money, page_url, percent
from tenants.web.pages import OWNER
from tenants.web.registry import SiteRequest

_LONGEST_IN_A_CHART = 24  # characters, for two names together
_TONES = {"paid": "good", "lost": "bad", "fewer_buyers": "bad", "more_revenue": "good"}
_BADGES = {"lost": "lost money", "unclear": "too close to call", "too_little": "too little to tell"}


def badge_of(verdict: str) -> tuple[str, str]:
    """The words and the tone for a finding, or for a status while there is none."""
    return _BADGES.get(verdict, verdict.replace("_", " ")), _TONES.get(verdict, "plain")


def results_context(
    request: SiteRequest, subject: Campaign | Proposal, compare_with: Sequence[Store] = ()
) -> dict[str, Any]:
    trial = Trial(subject)
    results: Results
    if isinstance(subject, Proposal):
        results = measure_proposal(subject, trial, compare_with)
    else:
        results = measure(trial)
    arms = [arm for arm in results.arms if arm != results.holdout]
    groups = [*arms, *filter(None, [results.holdout])] if trial.started else []
    listings = [lists.customer_listing(trial), lists.order_listing(trial)]
    listings += [lists.redemption_listing(trial)] if results.redemptions else []
    back = urlencode({"next": request.get_full_path()})
    names = _chart_names([arm.name for arm in arms])
    first, (badge, tone) = results.first_window, badge_of(results.finding or results.status)
    return {
        "results": results,
        "store": trial.store,
        "badge": badge,
        "tone": tone,
        "chart_key": [f"{short}: {name}" for name, short in names.items() if short != name],
        "all_days": _compared(arms, results.between_arms, names, results.currency),
        "first_window": first
        and _compared(first.arms, first.between_arms, names, results.currency),
        "groups": [
            (g, money(round(g.revenue_per_customer_minor), results.currency)) for g in groups
        ],
        "totals": {
            name: sum(getattr(group, name) or 0 for group in groups)
            for name in ("customers", "purchasers", "orders", "revenue_minor", "profit_minor")
        },
        "listings": listings,
        "rows_url": page_url(subject, "result_rows"),
        "margin_url": OWNER.allows(request) and f"{page_url(trial.store, 'margin')}?{back}",
    }


def comparison_context(results: ProposalResults, store: Store) -> dict[str, Any]:
    """The charts of a difference in differences."""
    if not (comparison := results.comparison):
        return {}
    found = (comparison.conversion, comparison.revenue_per_customer_minor)
    conversion, revenue = (Difference(d.estimate, d.ci95, d.p_value) for d in found)
    compared = comparison.periods[-2:]
    return {
        "effects": _charts([("Estimate", Contrast(conversion, revenue, None))], results.currency),
        "trends": _trends(comparison, store),
        "compared_purchasers": sum(p.purchasers + p.comparison_purchasers for p in compared),
    }


def points(share: float) -> str:
    return f"{share * 100:+.1f}"


def _compared(
    arms: Sequence[GroupResults],
    pairs: Sequence[ArmAgainstArm],
    names: dict[str, str],
    currency: str,
) -> dict[str, Any]:
    between = [(f"{names[pair.arm]} less {names[pair.against]}", pair.lift) for pair in pairs]
    return {
        "increments": [a for a in arms if a.lift and a.lift.revenue_per_customer_minor.ci95],
        "against_holdout": _charts([(names[a.name], a.lift) for a in arms if a.lift], currency),
        "between_arms": _charts(between, currency),
    }


def _chart_names(names: Sequence[str]) -> dict[str, str]:
    """Text in a chart cannot wrap, so arms with long names are numbered there."""
    is_long = sum(sorted(map(len, names))[-2:]) > _LONGEST_IN_A_CHART
    return {
        name: f"Variation {number}" if is_long else name for number, name in enumerate(names, 1)
    }


def _charts(rows: Sequence[tuple[str, Contrast]], currency: str) -> list[dict[str, Any]]:
    """A chart for each measure. A row with no interval is named under it, with no estimate."""

    def amount(minor: float) -> str:
        return f"{to_decimal(round(minor), currency):+,}"

    def each_measure() -> Iterator[tuple[str, charts.Show, list[tuple[str, Difference]]]]:
        if profits := [(n, d) for n, lift in rows if (d := lift.profit_per_customer_minor)]:
            yield f"Profit per customer, in {currency}", amount, profits
        revenues = [(name, lift.revenue_per_customer_minor) for name, lift in rows]
        yield f"Revenue per customer, in {currency}", amount, revenues
        yield "Buyers in every 100 customers", points, [(n, lift.conversion) for n, lift in rows]

    drawn = []
    for title, show, found in each_measure():
        if known := [charts.Interval(name, d.difference, *d.ci95) for name, d in found if d.ci95]:
            chart = charts.interval_chart(title, known, show=show)
            unknown = [name for name, d in found if not d.ci95]
            drawn.append({"title": title, "chart": chart, "unknown": unknown})
    return drawn


def _trends(comparison: StoreComparison, store: Store) -> str:
    periods = comparison.periods
    others = [period.comparison_purchasers / period.comparison_customers for period in periods]
    return charts.line_chart(
        "Conversion in each period, by its first day",
        [str(period.first_day) for period in periods],
        [
            charts.Series(str(store), [period.purchasers / period.customers for period in periods]),
            charts.Series("Comparison stores", others),
        ],
        show=percent,
        table=False,
        divide=(len(periods) - 1, "Before the campaign"),
    )
