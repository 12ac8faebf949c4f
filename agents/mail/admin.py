"""The list of mails, and the mail step's part of an execution's page and of a receipt's."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count
from django.http import HttpResponseBase
from django.shortcuts import redirect

from agents.ledger.models import Execution, Receipt
from agents.mail import checks, decisions
from agents.mail.models import Mail, Mailing
from agents.mail.previews import as_written
from agents.mail.queries import Status, mails_awaiting_codes, mails_to_decide
from orders.connectors.models import ConnectionRole
from orders.connectors.queries import connection_of
from orders.connectors.registry import mail_connector_of
from tenants.accounts.actors import Role
from tenants.web.filters import page_url, words
from tenants.web.pages import OPERATOR, Access, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, Panel, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site

_APPROVER = Access(Role.APPROVER)
_BEFORE_A_RELEASE = {
    checks.RESTORED: (
        "A backup was restored, and it does not know what was sent after it was made. Look in your "
        "mail provider's log. If these people were mailed since then, cancel the mails instead. If "
        "anyone has unsubscribed since, and the restore did not keep that, record it first.",
        "These people have not had this mail",
    ),
    checks.NO_CONNECTION: (
        "The waiting mails will go through the store's mail connection. If you have sent them with "
        "another tool, cancel them instead.",
        "These mails have not been sent in another way",
    ),
}


class MailDecisionForm(forms.Form):
    decision = forms.ChoiceField(
        label="What did you find?",
        widget=forms.RadioSelect,
        choices=(
            ("happened", "It was sent. Count it as sent"),
            ("send_again", "It was not sent. Send it again"),
            ("did_not_happen", "It was not sent, or I cannot tell. Send nothing more"),
        ),
    )
    note = forms.CharField(max_length=300, required=False, help_text="Kept with the mail.")


class ConfirmationForm(forms.Form):
    confirmed = forms.BooleanField()

    def __init__(self, statement: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.fields["confirmed"].label = statement


class ReleaseForm(ConfirmationForm):
    held_for = forms.CharField(widget=forms.HiddenInput)


@admin.register(Mail, site=tenant_site)
class MailAdmin(RecordAdmin):
    intro = "Each mail of your campaigns, and whether it was sent."
    when_empty = "Approve a campaign that has a message, and its mails will appear here."
    template = "counterfoil/page.html"
    list_display = ("id", "customer", "status_badge", "why", "tried_at")
    list_filter = ("status",)
    list_lookups = ("mailing",)
    list_select_related = ("customer",)
    ordering = ("-pk",)

    @admin.display(description="why")
    def why(self, mail: Mail) -> str:
        return words(mail.reason).capitalize()

    def record_context(self, request: SiteRequest, record: Mail) -> dict[str, Any]:
        crumbs = self._crumbs_of(record.mailing.execution)
        return {"crumbs": [*crumbs, Link(str(record.receipt), page_url(record.receipt))]}

    @page(_APPROVER)
    def decide(self, request: SiteRequest, mail: Mail) -> HttpResponseBase:
        if request.method != "POST" and not mail.needs_a_person:
            return redirect(page_url(mail))
        return self._decision_page(
            request, mail.mailing, mail, f"Decide the mail to {mail.address}"
        )

    @page(_APPROVER, of=Mailing)
    def decide_all(self, request: SiteRequest, mailing: Mailing) -> HttpResponseBase:
        count = mails_to_decide().filter(mailing=mailing).count()
        return self._decision_page(request, mailing, None, f"Decide all {count:,} unknown mails")

    @page(OPERATOR, of=Mailing)
    def codes_loaded(self, request: SiteRequest, mailing: Mailing) -> HttpResponseBase:
        def confirm(form: ConfirmationForm) -> str:
            decisions.confirm_codes_loaded(actor=request.actor, execution=mailing.execution)
            return done(request, "Noted. The codes are loaded.", page_url(mailing.execution))

        return form_page(
            request,
            ConfirmationForm("The codes are in the shop, and one has worked", **posted(request)),
            confirm,
            title="Load the codes into the shop",
            submit="The codes are loaded",
            template="agents/codes_loaded.html",
            record=mailing.execution,
            crumbs=self._crumbs_of(mailing.execution),
        )

    @page(_APPROVER, of=Mailing)
    def release(self, request: SiteRequest, mailing: Mailing) -> HttpResponseBase:
        def release(form: ReleaseForm) -> str:
            held_for = form.cleaned_data["held_for"]
            decisions.release_mails(actor=request.actor, execution=execution, held_for=held_for)
            return done(request, "The mails are released.", page_url(execution))

        execution, held_for = mailing.execution, checks.reason_to_hold(mailing)
        if held_for not in _BEFORE_A_RELEASE:
            return redirect(page_url(execution))
        about, statement = _BEFORE_A_RELEASE[held_for]
        return form_page(
            request,
            ReleaseForm(statement, initial={"held_for": held_for}, **posted(request)),
            release,
            title="Send the waiting mails",
            about=about,
            submit="Send them",
            record=execution,
            crumbs=self._crumbs_of(execution),
        )

    def _decision_page(
        self, request: SiteRequest, mailing: Mailing, mail: Mail | None, title: str
    ) -> HttpResponseBase:
        def decide(form: MailDecisionForm) -> str:
            decisions.decide_mails(
                actor=request.actor, mailing=mailing, mail=mail, **form.cleaned_data
            )
            return done(request, "Decided.", page_url(mail or mailing.execution))

        return form_page(
            request,
            MailDecisionForm(**posted(request)),
            decide,
            title=title,
            about="Look in your mail provider's log first. If a mail was sent, sending it again "
            "repeats it. The code stays valid, whatever you choose.",
            submit="Decide",
            record=mail or mailing.execution,
            crumbs=self._crumbs_of(mailing.execution),
        )

    def _crumbs_of(self, execution: Execution) -> list[Link]:
        crumbs: list[Link] = self.admin_site.get_model_admin(Execution).crumbs(execution)
        return crumbs


@extend_page_of(Execution)
def _mailing_panel(request: SiteRequest, execution: Execution) -> Iterator[Panel]:
    if not (mailing := Mailing.objects.filter(execution=execution).first()):
        return
    reasons = mailing.mails.exclude(status=Status.SENT).exclude(reason="")
    by_reason = reasons.values_list("status", "reason").annotate(count=Count("pk"))
    yield Panel(
        "agents/mailing.html",
        {
            "mailing": mailing,
            "counts": [
                (status, n) for status in Status.values if (n := mailing.counts.get(status))
            ],
            "reasons": by_reason.order_by("status", "reason"),
            "awaiting_codes": mails_awaiting_codes(mailing).count(),
            "to_decide": mails_to_decide().filter(mailing=mailing).count(),
            "connection_now": connection_of(execution.store, ConnectionRole.MAIL),
            "has_dead_links": mailing.connection
            and mail_connector_of(mailing.connection).has_dead_links,
            "is_operator": OPERATOR.allows(request),
            "is_approver": _APPROVER.allows(request),
        },
    )


@extend_page_of(Receipt)
def _panel_on_a_receipt(request: SiteRequest, receipt: Receipt) -> Iterator[Link | Panel]:
    for mail in Mail.objects.filter(receipt=receipt):
        yield from _mail_panel(request, mail)


@extend_page_of(Mail)
def _mail_panel(request: SiteRequest, mail: Mail) -> Iterator[Panel]:
    yield Panel(
        "agents/mail.html",
        {
            "mail": mail,
            "written": as_written(mail) if OPERATOR.allows(request) else None,
            "may_decide": mail.needs_a_person and _APPROVER.allows(request),
        },
    )
