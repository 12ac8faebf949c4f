"""Pages for evaluation reports. Only staff see them, since they may hold any tenant's cases."""

import json
from contextlib import suppress
from typing import Any

from django.http import Http404, HttpResponseBase
from django.urls import reverse

from agents.evals.reports import Report, compare, stored_reports
from agents.evals.summary import has_passed, in_words
from agents.runs.entries import entry_from
from agents.runs.timeline import moments_of
from tenants.base.refusals import Refusal
from tenants.web.pages import render_page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import staff_site

_NEWEST = 30


@staff_site.page("evals/", "evals")
def reports(request: SiteRequest) -> HttpResponseBase:
    readable = []
    for path in stored_reports()[:_NEWEST]:
        with suppress(Refusal):
            readable.append(Report.read(path))
    return render_page(request, "agents/evals.html", {"title": "Evaluations", "reports": readable})


@staff_site.page("evals/report/", "eval_report")
def report_page(request: SiteRequest) -> HttpResponseBase:
    report = _named(request, "name")
    planned = report.content["trials_per_case"]
    context = {
        "title": f"Report {report.name}",
        "crumbs": _crumbs(),
        "report": report,
        "figures": in_words(report.content["summary"]),
        "cases": sorted(report.content["results"], key=lambda case: has_passed(case, planned)),
    }
    return render_page(request, "agents/eval_report.html", context)


@staff_site.page("evals/trial/", "eval_trial")
def trial_page(request: SiteRequest) -> HttpResponseBase:
    report = _named(request, "name")
    trials: dict[tuple[Any, Any], Any] = {
        (case["id"], str(number)): trial
        for case in report.content["results"]
        for number, trial in enumerate(case["trials"], 1)
    }
    key = request.GET.get("case"), request.GET.get("trial")
    if key not in trials:
        raise Http404
    trace = trials[key].get("trace", {"events": [], "answer": ""})
    entries = [entry_from(event["kind"], event["content"]) for event in trace["events"]]
    context = {
        "title": "{}, trial {}".format(*key),
        "crumbs": _crumbs(report),
        "trial": trials[key],
        "moments": moments_of(entries, trace["answer"]),
        "raw": json.dumps(trace, indent=1, ensure_ascii=False),
    }
    return render_page(request, "agents/eval_trial.html", context)


@staff_site.page("evals/compare/", "eval_comparison")
def comparison_page(request: SiteRequest) -> HttpResponseBase:
    if not (request.GET.get("old") and request.GET.get("new")):
        return reports(request)
    old, new = _named(request, "old"), _named(request, "new")
    context = {"title": "Comparison", "crumbs": _crumbs(), "old": old, "new": new}
    return render_page(
        request, "agents/eval_comparison.html", {**context, "rows": compare(old, new)}
    )


def _named(request: SiteRequest, parameter: str) -> Report:
    """Finds a report among the stored names, so a name is never a path. Blank means the newest."""
    for path in stored_reports():
        if request.GET.get(parameter, path.stem) == path.stem:
            return Report.read(path)
    raise Http404


def _crumbs(report: Report | None = None) -> list[Link]:
    trail = [Link("Evaluations", reverse("admin:evals"))]
    if report:
        trail.append(Link(report.name, f"{reverse('admin:eval_report')}?name={report.name}"))
    return trail
