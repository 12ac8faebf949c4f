from collections.abc import Iterator
from typing import Any

from django.http import HttpResponseBase
from django.urls import reverse
from django.utils.http import urlencode

from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from agents.results.queries import CampaignResults, customer_rows, purchases_of, results_of
from agents.results.windows import started_campaigns, window_of
from orders.experiments.estimates import Interval
from orders.experiments.stores import StoreComparison
from orders.sales.listing import newest
from tenants.accounts.models import Store
from tenants.accounts.queries import store_by_code
from tenants.base.money import to_decimal
from tenants.web import charts
from tenants.web.api import csv_download
from tenants.web.filters import money, page_url, percent
from tenants.web.pages import render_page
from tenants.web.registry import Link, Panel, SiteRequest, extend_page_of
from tenants.web.sites import MenuItem, tenant_site

_LISTED = 100


@tenant_site.page("results/", "results", menu=MenuItem("Campaigns", 6, "Results", "science"))
def results_list(request: SiteRequest) -> HttpResponseBase:
    campaigns = [
        (execution, window, execution.store.today() > window.last_day)
        for execution in started_campaigns().order_by("-created_at")[:_LISTED]
        for window in [window_of(execution)]
    ]
    context = {"title": "Results", "campaigns": campaigns, "is_cut": len(campaigns) == _LISTED}
    return render_page(request, "agents/results_list.html", context)


@tenant_site.page("results/<object_id>/", "agents_proposal_results", of=Proposal)
def results_page(request: SiteRequest, proposal: Proposal) -> HttpResponseBase:
    stores = _chosen(request)
    results = results_of(proposal, stores)
    chosen = [store.code for store in stores]
    context = {
        "title": f"Results of {proposal}",
        "crumbs": [Link("Results", reverse("tenant:results"))],
        "record": proposal,
        "results": results,
        "arms": [
            (arm, money(round(arm.revenue_per_customer_minor), results.currency))
            for arm in results.arms
        ],
        "chosen": chosen,
        "purchases": results.window and newest(purchases_of(proposal, results.window)),
        "may_compare": any(not store.obstacle for store in results.comparison_stores),
        "rows_url": f"{page_url(proposal, 'result_rows')}?{urlencode({'compare': chosen}, True)}",
        **_charts(results, proposal.store),
    }
    return render_page(request, "agents/results.html", context)


@tenant_site.page("results/<object_id>/rows/", "agents_proposal_result_rows", of=Proposal)
def result_rows(request: SiteRequest, proposal: Proposal) -> HttpResponseBase:
    return csv_download(customer_rows(proposal, _chosen(request)), f"results-{proposal.pk}.csv")


@extend_page_of(Proposal)
def plan_and_results(request: SiteRequest, proposal: Proposal) -> Iterator[Link | Panel]:
    if plan := proposal.lift_plan:
        lifts = [(option, _rise(option.smallest_detectable_lift)) for option in plan.options]
        context = {"plan": plan, "smallest": _rise(plan.smallest_detectable_lift), "lifts": lifts}
        yield Panel("agents/lift_plan.html", context)
    if started_campaigns().filter(proposal=proposal).exists():
        yield Link("See the results", page_url(proposal, "results"), primary=True)


@extend_page_of(Execution)
def results_link(request: SiteRequest, execution: Execution) -> Iterator[Link]:
    if execution.proposal.snapshot_id and execution.committed:
        yield Link("See the results", page_url(execution.proposal, "results"))


def _chosen(request: SiteRequest) -> list[Store]:
    return [store_by_code(code) for code in request.GET.getlist("compare")]


def _points(share: float) -> str:
    return f"{share * 100:+.1f}"


def _rise(share: float | None) -> str:
    return "" if share is None else f"{_points(share)} points"


def _charts(results: CampaignResults, store: Store) -> dict[str, Any]:
    def effect(
        title: str, estimate: float, interval: Interval | None, show: charts.Show, unit: str
    ) -> dict[str, Any]:
        rows = [charts.Interval("Estimate", estimate, *interval)] if interval else []
        chart = rows and charts.interval_chart(title, rows, show=show)
        return {"title": title, "figure": f"{show(estimate)} {unit}", "chart": chart}

    def amount(minor: float) -> str:
        return f"{to_decimal(round(minor), results.currency):+,}"

    if lift := results.lift:
        found = [(d.difference, d.ci95) for d in (lift.conversion, lift.revenue_per_customer_minor)]
    elif other := results.comparison:
        found = [(d.estimate, d.ci95) for d in (other.conversion, other.revenue_per_customer_minor)]
    else:
        return {}
    return {
        "effects": [
            effect("Effect on conversion", *found[0], _points, "points"),
            effect("Effect on revenue per customer", *found[1], amount, results.currency),
        ],
        "trends": results.comparison and _trends(results.comparison, store),
    }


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
