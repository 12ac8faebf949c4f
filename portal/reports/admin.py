from datetime import date
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse, HttpResponseBase
from django.urls import reverse
from django.utils.http import content_disposition_header

from portal.reports import mailing
from portal.reports.rendering import RenderedReport
from portal.reports.report import parse_month, usual_month
from tenants.access.entering import lacks_second_factor
from tenants.access.models import Member
from tenants.base.refusals import Refusal, invalid
from tenants.web.forms import StoreField
from tenants.web.pages import done, form_page, posted, render_page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site


class ReportForm(forms.Form):
    month = forms.CharField(widget=forms.TextInput({"type": "month", "placeholder": "2026-07"}))
    store = StoreField(required=False, empty_label="All your stores")

    def __init__(self, request: SiteRequest) -> None:
        month = request.GET.get("month") or f"{usual_month():%Y-%m}"
        super().__init__({"month": month, "store": request.GET.get("store")})

    def clean_month(self) -> date:
        try:
            return parse_month(self.cleaned_data["month"])
        except Refusal as refusal:
            raise forms.ValidationError(refusal.detail) from None


class RecipientsField(forms.ModelMultipleChoiceField[Member]):
    widget = forms.CheckboxSelectMultiple

    def label_from_instance(self, member: Member) -> str:
        if member.user.is_demo:
            return f"{member} (a demo login gets no mail)"
        if lacks_second_factor(member, member.user):
            return f"{member} (gets none until they set up a second factor)"
        if member.report_month:
            status = member.get_report_status_display().lower()
            return f"{member} ({member.report_month:%B %Y}: {status})"
        return str(member)


@tenant_site.page("report/", "client_report")
def client_report(request: SiteRequest) -> HttpResponseBase:
    form = ReportForm(request)
    context: dict[str, Any] = {"title": "Client report", "form": form}
    if form.is_valid():
        try:
            context["body"] = RenderedReport(**form.cleaned_data).body
        except Refusal as refusal:
            form.add_error("month", refusal.detail)
    return render_page(request, "portal/report/page.html", context)


@tenant_site.page("report/file/", "client_report_file")
def report_file(request: SiteRequest) -> HttpResponseBase:
    if not (form := ReportForm(request)).is_valid():
        raise invalid(" ".join(f"{name}: {faults[0]}" for name, faults in form.errors.items()))
    rendered = RenderedReport(**form.cleaned_data)
    disposition = content_disposition_header("print" not in request.GET, rendered.report.file_name)
    return HttpResponse(rendered.as_file(), headers={"Content-Disposition": disposition})


@tenant_site.page("report/mail/", "client_report_mail")
def report_mail(request: SiteRequest) -> HttpResponseBase:
    members, back = mailing.members_to_choose_for(request.actor), reverse("tenant:client_report")
    form = forms.Form(**posted(request), initial={"chosen": members.filter(gets_report=True)})
    form.fields["chosen"] = RecipientsField(members, label="Mail it to", required=False)
    if mailing.missed_last_report(members).exists():
        again = "Send last month's again to those who may not have got it"
        form.fields["again"] = forms.BooleanField(label=again, required=False)

    def save(form: forms.Form) -> str:
        mailing.choose_recipients(actor=request.actor, **form.cleaned_data)
        return done(request, "Saved.", back)

    about = (
        "Each gets last month's report on their own stores, once: as soon as the orders cover that "
        f"month, or on day {mailing.LATEST_DAY} of the next with what there is."
    )
    if not settings.SENDS_MAIL:
        about += " This server sends no mail until whoever runs it sets EMAIL_URL."
    return form_page(
        request,
        form,
        save,
        title="Mail the report monthly",
        about=about,
        submit="Save",
        crumbs=[Link("Client report", back)],
    )
