from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpResponseBase

from orders.ads import claims, services
from orders.ads.comparison import Comparison, Figure, compare, latest_of_each_platform
from orders.ads.definitions import definition_of, open_questions
from orders.ads.forms import AnswersForm, UploadForm
from orders.ads.models import AdReport
from orders.ads.obstacles import Reason, short_name
from orders.sales.listing import newest
from tenants.web import charts
from tenants.web.filters import money, page_url
from tenants.web.pages import ANYONE, OPERATOR, done, form_page, posted, render_page
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site

_ROWS_SHOWN = 100
_REPORTS_OFFERED = 24


@admin.register(AdReport, site=tenant_site)
class AdReportAdmin(RecordAdmin):
    intro = (
        "Exports of Google Ads and Meta. Open one to compare it with others and with your orders."
    )
    when_empty = "Download a campaign report from Google Ads or Meta, and import it as it is."
    template = "orders/ad_report.html"
    list_display = ("summary", "spend", "rows", "unanswered", "store", "created_at")
    list_filter = ("store", "platform")
    list_select_related = ("store",)
    ordering = ("-created_at",)

    @admin.display(description="report")
    def summary(self, report: AdReport) -> str:
        return str(report)

    @admin.display(description="spend")
    def spend(self, report: AdReport) -> str:
        return money(report.spend_minor, report.currency)

    @admin.display(description="open questions")
    def unanswered(self, report: AdReport) -> int:
        return len(open_questions(report))

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Import a report", self.url("upload"), True)] * OPERATOR.allows(request)

    def record_context(self, request: SiteRequest, record: AdReport) -> dict[str, Any]:
        links = [Link("Compare", self.url("compare", record), primary=True)]
        if OPERATOR.allows(request):
            links.append(Link("Complete the definition", self.url("define", record)))
            links.append(Link("Remove", self.url("remove", record)))
        return {
            "definition": definition_of(record),
            "questions": open_questions(record),
            "claim": claims.claim_of(record),
            "purchases": newest(claims.purchases_during(record)),
            "claim_definition": claims.DEFINITION,
            "lines": record.lines.order_by("line")[:_ROWS_SHOWN],
            "links": links,
        }

    @page(OPERATOR, of=False)
    def upload(self, request: SiteRequest) -> HttpResponseBase:
        def take(form: UploadForm) -> str:
            given: dict[str, Any] = {n: value or None for n, value in form.cleaned_data.items()}
            report, is_new = services.import_ads(
                actor=request.actor, name=form.cleaned_data["file"].name, **given
            )
            said = "The report is imported." if is_new else "This file was imported before."
            return done(request, said, page_url(report))

        form = UploadForm(**posted(request))
        return form_page(
            request, form, take, title="Import an ad report", submit="Import", crumbs=self.crumbs()
        )

    @page(OPERATOR)
    def define(self, request: SiteRequest, report: AdReport) -> HttpResponseBase:
        def save(form: AnswersForm) -> str:
            services.define_report(actor=request.actor, report=report, answers=form.answers())
            return done(request, "Your answers are saved.", page_url(report))

        return form_page(
            request,
            AnswersForm(report, **posted(request)),
            save,
            title="Complete the definition",
            about="The file does not say these. They are in the ad account's settings.",
            submit="Save",
            record=report,
            crumbs=self.crumbs(report),
        )

    @page(OPERATOR)
    def remove(self, request: SiteRequest, report: AdReport) -> HttpResponseBase:
        def remove(form: forms.Form) -> str:
            services.remove_report(actor=request.actor, report=report)
            return done(request, "The report is removed.", self.url())

        return form_page(
            request,
            forms.Form(**posted(request)),
            remove,
            title="Remove this report",
            about="Its rows, its file and the answers about it are deleted. No order changes.",
            submit="Remove",
            dangerous=True,
            record=report,
            crumbs=self.crumbs(report),
        )

    @page(ANYONE)
    def compare(self, request: SiteRequest, report: AdReport) -> HttpResponseBase:
        others = AdReport.objects.filter(store=report.store).exclude(pk=report.pk)
        offered = list(others.select_related("store").order_by("-created_at")[:_REPORTS_OFFERED])
        if "with" in request.GET:
            chosen = [others.find(pk) for pk in request.GET.getlist("with") if pk]  # type: ignore[attr-defined]
        else:
            rivals = [other for other in offered if other.platform != report.platform]
            in_step = [other for other in rivals if other.period == report.period]
            chosen = latest_of_each_platform(in_step or rivals)
        context = {
            "title": "Comparison",
            "crumbs": self.crumbs(report),
            "record": report,
            "choices": [(other, other in chosen) for other in offered],
            "may_answer": OPERATOR.allows(request),
            **_shown(compare([report, *chosen])),
        }
        return render_page(request, "orders/ad_comparison.html", context)


def _shown(comparison: Comparison) -> dict[str, Any]:
    reports = comparison.reports
    names = [short_name(report, reports) for report in reports]
    # Most reasons hold for several figures, so each is given once, by number.
    numbers: dict[Reason, int] = {}

    def row(figure: Figure) -> dict[str, Any]:
        def write(value: float | None, report: AdReport) -> str:
            if value is None:
                return "–"
            return money(int(value), report.currency) if figure.is_money else charts.number(value)

        def cite(reasons: list[Reason]) -> list[int]:
            return sorted(numbers.setdefault(reason, len(numbers) + 1) for reason in reasons)

        return {
            "figure": figure,
            "cells": list(map(write, figure.values, reports)),
            "total": write(figure.total, reports[0]),
            "not_compare": cite(figure.why_not_compare),
            "not_add": cite(figure.why_not_add),
        }

    return {
        "comparison": comparison,
        "columns": list(zip(names, reports, strict=True)),
        "rows": list(map(row, comparison.figures)),
        "reasons": list(numbers),
        "parts": list(zip(*map(definition_of, reports), strict=True)),
        "claims": list(zip(names, comparison.claims, strict=True)),
        "claim_definition": claims.DEFINITION,
    }
