from collections.abc import Iterator

from django.db.models import Count, Max, Min
from django.http import Http404, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode

from agents.campaigns.models import Campaign
from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from agents.results.lists import DOWNLOADS, download
from agents.results.planning import plan_of
from agents.results.presenting import comparison_context, points, results_context
from agents.results.trial import Trial
from agents.results.windows import started_campaigns, window_of
from tenants.accounts.models import Store
from tenants.accounts.queries import store_by_code
from tenants.web.api import csv_download
from tenants.web.filters import page_url
from tenants.web.pages import render_page
from tenants.web.registry import Link, Panel, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site

_LISTED = 100


@tenant_site.page("results/", "results")
def results_list(request: SiteRequest) -> HttpResponseBase:
    plain = started_campaigns().filter(proposal__campaign=None).order_by("-created_at")
    proposals = [
        (execution, window, execution.store.today() > window.last_day)
        for execution in plain[:_LISTED]
        for window in [window_of(execution)]
    ]
    day = "proposals__execution__started_on"
    sent = Campaign.objects.annotate(sends=Count(day), first_on=Min(day), last_on=Max(day))
    context = {
        "title": "Results",
        "campaigns": sent.filter(sends__gt=0).select_related("store").order_by("-last_on"),
        "proposals": proposals,
        "is_cut": len(proposals) == _LISTED,
    }
    return render_page(request, "agents/results_list.html", context)


@tenant_site.page("results/campaign/<object_id>/", "agents_campaign_results", of=Campaign)
def campaign_results_page(request: SiteRequest, campaign: Campaign) -> HttpResponseBase:
    context = {
        "title": f"Results of {campaign}",
        "crumbs": [Link("Results", reverse("tenant:results"))],
        "record": campaign,
        "shown": results_context(request, campaign),
    }
    return render_page(request, "agents/results.html", context)


@tenant_site.page("results/<object_id>/", "agents_proposal_results", of=Proposal)
def results_page(request: SiteRequest, proposal: Proposal) -> HttpResponseBase:
    if proposal.campaign:
        return redirect(page_url(proposal.campaign, "results"))
    stores = _chosen(request)
    shown = results_context(request, proposal, stores)
    results, chosen = shown["results"], [store.code for store in stores]
    context = {
        "title": f"Results of {proposal}",
        "crumbs": [Link("Results", reverse("tenant:results"))],
        "record": proposal,
        "links": [Link("See the proposal", page_url(proposal))],
        "shown": shown,
        "results": results,
        "chosen": chosen,
        "may_compare": any(not store.obstacle for store in results.comparison_stores),
        "compared_url": f"{shown['rows_url']}?{urlencode({'compare': chosen}, True)}",
        **comparison_context(results, proposal.store),
    }
    return render_page(request, "agents/proposal_results.html", context)


@tenant_site.page("results/<object_id>/rows/", "agents_proposal_result_rows", of=Proposal)
@tenant_site.page("results/campaign/<object_id>/rows/", "agents_campaign_result_rows", of=Campaign)
def result_rows(request: SiteRequest, subject: Campaign | Proposal) -> HttpResponseBase:
    if (name := request.GET.get("list", "customers")) not in DOWNLOADS:
        raise Http404
    file = download(Trial(subject), name, _chosen(request))
    return csv_download(file, f"results-{name}-{subject.pk}.csv")


@extend_page_of(Proposal)
def plan_and_results(request: SiteRequest, proposal: Proposal) -> Iterator[Link | Panel]:
    if (arms := plan_of(proposal)) and proposal.campaign_id:
        yield Panel("agents/send_plan.html", {"plan": arms})
    elif arms and (plan := proposal.lift_plan):
        context = {
            "plan": plan,
            "smallest": _rise(plan.smallest_detectable_lift),
            "lifts": [(option, _rise(option.smallest_detectable_lift)) for option in plan.options],
            "arm": arms.arms[0],
        }
        yield Panel("agents/lift_plan.html", context)
    if started_campaigns().filter(proposal=proposal).exists():
        yield Link("See the results", page_url(proposal, "results"), primary=True)


@extend_page_of(Execution)
def results_link(request: SiteRequest, execution: Execution) -> Iterator[Link]:
    if execution.proposal.snapshot_id and execution.committed:
        yield Link("See the results", page_url(execution.proposal, "results"))


def _chosen(request: SiteRequest) -> list[Store]:
    return [store_by_code(code) for code in request.GET.getlist("compare")]


def _rise(share: float | None) -> str:
    return "" if share is None else f"{points(share)} points"
