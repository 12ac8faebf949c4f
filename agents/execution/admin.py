from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from agents.execution import coupons
from agents.execution.decisions import cancel_execution, decide_outcome
from agents.execution.outcome_admin import DecisionForm
from agents.execution.removal import confirm_removal, obstacle_to_removal
from agents.execution.voiding import UnusedCodes, unused_codes, void_unused_codes
from agents.ledger.models import Execution, Receipt
from agents.ledger.queries import last_valid_day, outcomes_by_arm, removal_counts
from agents.mail.downloads import mail_list
from tenants.accounts.actors import Role
from tenants.web.api import csv_download
from tenants.web.filters import money, words
from tenants.web.pages import OPERATOR, Access, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site

_APPROVER = Access(Role.APPROVER)
_SHOWN = 20


@admin.register(Execution, site=tenant_site)
class ExecutionAdmin(RecordAdmin):
    intro = "What was carried out, with one receipt for each customer."
    when_empty = "Approve a proposal, and its receipts will appear here."
    template = "agents/execution.html"
    list_display = (
        "proposal",
        "status_badge",
        "done",
        "skipped",
        "failed",
        "store",
        "created_at",
    )
    list_filter = ("status",)
    list_select_related = ("store", "proposal")
    ordering = ("-created_at",)

    def done(self, execution: Execution) -> int:
        return execution.committed

    def record_context(self, request: SiteRequest, record: Execution) -> dict[str, Any]:
        links = []
        if record.finished_at and record.proposal.is_coupon and OPERATOR.allows(request):
            if record.committed > record.voided:
                links += [
                    Link(
                        "Download codes for the shop", self.url("shop_codes", record), primary=True
                    ),
                    *[Link("Download the list for the mail tool", self.url("mail_codes", record))]
                    * (not record.proposal.is_return),
                    *[Link("Void unused codes", self.url("void", record))]
                    * _APPROVER.allows(request),
                ]
            if record.voided or record.removals.exists():
                links.append(Link("Download voided codes", self.url("voided_codes", record)))
        if record.counts["pending"] and not record.cancelled_for and _APPROVER.allows(request):
            links.append(Link("Cancel the rest", self.url("cancel", record)))
        receipts = record.receipts.select_related("customer")
        last_day = last_valid_day(record)
        has_expired = last_day and last_day < record.store.today()
        is_running = record.status in (Execution.Status.QUEUED, Execution.Status.RUNNING)
        is_mailing = hasattr(record, "mailing") and record.mailing.status == "sending"
        return {
            "expired": unused_codes(record) if has_expired else None,
            "arms": outcomes_by_arm(record),
            "gets": record.proposal.description,
            "receipts": receipts.order_by("customer_id")[:_SHOWN],
            "sees_codes": OPERATOR.allows(request),
            "links": links,
            "is_running": is_running,
            "refresh": is_running or is_mailing,
            # Mails at a set pace can take hours, and the page must stay usable meanwhile.
            "refresh_seconds": 1 if is_running else 5,
        }

    @page(OPERATOR)
    def shop_codes(self, request: SiteRequest, execution: Execution) -> HttpResponseBase:
        file = coupons.codes_for_shop(actor=request.actor, execution=execution)
        return csv_download(file, "codes-for-the-shop.csv")

    @page(OPERATOR)
    def voided_codes(self, request: SiteRequest, execution: Execution) -> HttpResponseBase:
        file = coupons.codes_for_shop(actor=request.actor, execution=execution, voided=True)
        return csv_download(file, "voided-codes.csv")

    @page(OPERATOR)
    def mail_codes(self, request: SiteRequest, execution: Execution) -> HttpResponseBase:
        file = mail_list(actor=request.actor, execution=execution)
        return csv_download(file, "codes-for-the-mail-tool.csv")

    @page(_APPROVER)
    def cancel(self, request: SiteRequest, execution: Execution) -> HttpResponseBase:
        def cancel(form: forms.Form) -> str:
            cancel_execution(actor=request.actor, execution=execution)
            return self.url("change", execution)

        return form_page(
            request,
            forms.Form(**posted(request)),
            cancel,
            title="Cancel the rest",
            about="What has not been sent is dropped, and its budget is released. No more mails go "
            "out. Codes that were issued stay valid until they are voided.",
            submit="Cancel the rest",
            dangerous=True,
            record=execution,
            crumbs=self.crumbs(execution),
        )

    @page(_APPROVER)
    def void(self, request: SiteRequest, execution: Execution) -> HttpResponseBase:
        def void(form: forms.Form) -> str:
            voided = void_unused_codes(actor=request.actor, execution=execution)
            if voided.warning:
                messages.warning(request, voided.warning)
            next_step = "The shop is being told." if shop_removes else "Remove them from the shop."
            message = f"Voided {voided.summary}. {next_step}" if voided.codes else next_step
            return done(request, message, self.url("change", execution))

        coupons.require_codes(execution)
        unused = unused_codes(execution)
        shop_removes = bool(execution.connection) and not obstacle_to_removal(execution)
        about = _about_voiding(execution, unused, shop_removes)
        submit = ("Void them anyway" if unused.doubts else "Void them") if unused.codes else ""
        if shop_removes and (left := removal_counts(execution)["needs_a_person"]):
            about += f" The shop is asked again to remove the {left:,} that it could not."
            submit = submit or "Ask the shop again"
        return form_page(
            request,
            forms.Form(**posted(request)),
            void,
            title="Void unused codes",
            about=about,
            submit=submit,
            template="agents/void.html",
            unused=unused,
            dangerous=True,
            record=execution,
            crumbs=self.crumbs(execution),
        )

    @page(_APPROVER)
    def codes_removed(self, request: SiteRequest, execution: Execution) -> HttpResponseBase:
        def confirm(form: forms.Form) -> str:
            confirm_removal(actor=request.actor, execution=execution)
            return done(request, "Their budget is released.", self.url("change", execution))

        return form_page(
            request,
            forms.Form(**posted(request)),
            confirm,
            title="Confirm that the codes are removed",
            about="Confirm only once the voided codes no longer work in the shop. This releases "
            "their budget.",
            submit="They are removed",
            record=execution,
            crumbs=self.crumbs(execution),
        )


def _about_voiding(execution: Execution, unused: UnusedCodes, shop_removes: bool) -> str:
    if not unused.codes:
        return "Every code has been used or voided."
    if shop_removes:
        then = "Each is removed from the shop, and then its budget is released."
    elif execution.connection:
        then = (
            "The connection cannot remove codes. The budget of those that still work is released "
            "once you have removed them in the shop, and confirmed that here."
        )
    else:
        then = "Their budget is released, but they work in the shop until you remove them there."
    return (
        f"This voids {unused.summary}. A code counts as used when an imported order that is not "
        f"cancelled has it. {then}"
    )


@admin.register(Receipt, site=tenant_site)
class ReceiptAdmin(RecordAdmin):
    intro = "What each customer got from an approved proposal."
    when_empty = "Approve a proposal, and its receipts will appear here."
    template = "agents/receipt.html"
    list_display = ("id", "customer", "what", "status_badge", "amount", "created_at")
    list_filter = ("status",)
    list_lookups = ("execution",)
    list_select_related = ("customer",)
    ordering = ("-pk",)

    @admin.display(description="what")
    def what(self, receipt: Receipt) -> str:
        return words(receipt.kind).capitalize()

    @admin.display(description="amount")
    def amount(self, receipt: Receipt) -> str:
        return money(receipt.amount_minor, receipt.currency)

    @page(_APPROVER)
    def decide(self, request: SiteRequest, receipt: Receipt) -> HttpResponseBase:
        def decide(form: DecisionForm) -> str:
            decide_outcome(actor=request.actor, receipt=receipt, **form.cleaned_data)
            return done(request, f"{receipt} is {receipt.status}.", back.url)

        if request.method != "POST" and not receipt.needs_a_person:
            return redirect(self.url("change", receipt))
        back = Link("Unknown outcomes", reverse("tenant:unknown_outcomes"))
        return form_page(
            request,
            DecisionForm(**posted(request)),
            decide,
            title=f"Decide receipt {receipt.pk}",
            about="Look in the other system first. If it did happen, sending it again repeats it.",
            submit="Decide",
            template="agents/decide.html",
            record=receipt,
            crumbs=[back],
        )

    def record_context(self, request: SiteRequest, record: Receipt) -> dict[str, Any]:
        may_decide = record.needs_a_person and _APPROVER.allows(request)
        return {
            "links": [Link("Decide", self.url("decide", record), primary=True)] * may_decide,
            "sees_codes": OPERATOR.allows(request),
            "crumbs": self.admin_site.get_model_admin(Execution).crumbs(record.execution),
        }
