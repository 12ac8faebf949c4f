from collections import Counter
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import redirect

from orders.imports import quarantine
from orders.imports.forms import ReplaceForm, RowForm
from orders.imports.models import Import, QuarantinedRow
from orders.imports.opening import reader_for
from orders.imports.queries import suspect_cells
from orders.sales.models import Order
from tenants.accounts.actors import Role
from tenants.base.refusals import invalid
from tenants.web.filters import page_url, words
from tenants.web.pages import OPERATOR, Access, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site

Status = QuarantinedRow.Status
_OPERATOR_POST = Access(Role.OPERATOR, post_only=True)


class StatusFilter(admin.SimpleListFilter):
    """Shows the open rows unless asked for others."""

    title = parameter_name = "status"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        return [(code, words(code).capitalize()) for code in Status.values if code != Status.OPEN]

    def choices(self, changelist: Any) -> Any:
        default, *others = super().choices(changelist)
        return [{**default, "display": "Open"}, *others]

    def queryset(self, request: Any, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(
            status=self.value() if self.value() in Status.values else Status.OPEN
        )


@admin.register(QuarantinedRow, site=tenant_site)
class QuarantineAdmin(RecordAdmin):
    intro = "Rows that could not be imported. They count in no figure until they are put right."
    when_empty = "No row is waiting. When an import meets a row that it cannot read, it lands here."
    template = "orders/quarantined_row.html"
    list_display = ("where", "why", "detail", "as_it_came")
    list_filter = (StatusFilter,)
    list_lookups = ("source", "reason")
    ordering = ("-source__created_at", "line_number")
    actions = ("replay_selected", "choose_selected", "dismiss_selected", "restore_selected")

    def get_list_display(self, request: Any) -> Any:
        """A viewer can read neither the cells nor the detail, which quotes them."""
        return self.list_display if OPERATOR.allows(request) else ("where", "why")

    def get_queryset(self, request: Any) -> QuerySet[QuarantinedRow]:
        # Joined, because a member may see a row of their store without seeing its import.
        return QuarantinedRow.objects.select_related("source")

    @admin.display(description="row")
    def where(self, row: QuarantinedRow) -> str:
        return str(row)

    @admin.display(description="reason")
    def why(self, row: QuarantinedRow) -> str:
        return words(row.reason).capitalize()

    @admin.display(description="as it came")
    def as_it_came(self, row: QuarantinedRow) -> str:
        text = ", ".join(filter(None, row.cells))
        return text if len(text) <= 90 else f"{text[:89]}…"

    def has_review_permission(self, request: SiteRequest) -> bool:
        return OPERATOR.allows(request)

    @admin.action(description="Try the selected rows again", permissions=["review"])
    def replay_selected(self, request: Any, rows: QuerySet[QuarantinedRow]) -> None:
        _say(request, quarantine.replay_rows(actor=request.actor, rows=rows))

    @admin.action(description="Use the selected versions", permissions=["review"])
    def choose_selected(self, request: Any, rows: QuerySet[QuarantinedRow]) -> None:
        _say(request, quarantine.choose_rows(actor=request.actor, rows=rows))

    @admin.action(description="Undo the selected dismissals", permissions=["review"])
    def restore_selected(self, request: Any, rows: QuerySet[QuarantinedRow]) -> None:
        count = quarantine.restore_rows(actor=request.actor, rows=rows)
        messages.success(request, f"Rows open again: {count:,}.")

    @admin.action(description="Dismiss the selected rows", permissions=["review"])
    def dismiss_selected(self, request: Any, rows: QuerySet[QuarantinedRow]) -> None:
        count = quarantine.dismiss_rows(actor=request.actor, rows=rows)
        messages.success(request, f"Rows dismissed: {count:,}.")

    def record_context(self, request: SiteRequest, record: QuarantinedRow) -> dict[str, Any]:
        together = QuarantinedRow.objects.filter(source=record.source_id, group=record.group)
        sees_import = Import.objects.filter(pk=record.source_id).exists()
        may_act = OPERATOR.allows(request) and sees_import
        return {
            "form": RowForm(record) if may_act and record.status == Status.OPEN else None,
            "may_act": may_act and record.source.status == Import.Status.COMPLETED,
            "stored": _stored_order(record),
            "listed_again": QuarantinedRow.objects.filter(repeats=record.pk).last()
            if record.status == Status.SUPERSEDED
            else None,
            "sees_import": sees_import,
            "together": together.exclude(pk=record.pk).order_by("line_number")[:50],
        }

    @page(_OPERATOR_POST)
    def correct(self, request: SiteRequest, row: QuarantinedRow) -> HttpResponseBase:
        _save_corrections(request, row)
        return redirect(done(request, "Saved. The row has not been imported yet.", page_url(row)))

    @page(_OPERATOR_POST)
    def replay(self, request: SiteRequest, row: QuarantinedRow) -> HttpResponseBase:
        _save_corrections(request, row)
        outcome = quarantine.replay_rows(actor=request.actor, rows=quarantine.require_open(row))
        _say(request, outcome)
        return redirect(page_url(row if outcome[Status.OPEN] else row.source))

    @page(_OPERATOR_POST)
    def choose(self, request: SiteRequest, row: QuarantinedRow) -> HttpResponseBase:
        _save_corrections(request, row)
        outcome = quarantine.choose_rows(actor=request.actor, rows=quarantine.require_open(row))
        _say(request, outcome)
        return redirect(page_url(row if outcome[Status.OPEN] else row.source))

    @page(_OPERATOR_POST)
    def restore(self, request: SiteRequest, row: QuarantinedRow) -> HttpResponseBase:
        count = quarantine.restore_rows(actor=request.actor, rows=quarantine.require_dismissed(row))
        return redirect(done(request, f"Rows open again: {count:,}.", page_url(row)))

    @page(_OPERATOR_POST)
    def dismiss(self, request: SiteRequest, row: QuarantinedRow) -> HttpResponseBase:
        count = quarantine.dismiss_rows(actor=request.actor, rows=quarantine.require_open(row))
        return redirect(done(request, f"Rows dismissed: {count:,}.", page_url(row.source)))

    @page(_OPERATOR_POST, of=Import)
    def replay_all(self, request: SiteRequest, source: Import) -> HttpResponseBase:
        rows = QuarantinedRow.objects.filter(source=source)
        _say(request, quarantine.replay_rows(actor=request.actor, rows=rows))
        return redirect(page_url(source))

    @page(OPERATOR, of=Import)
    def dismiss_all(self, request: SiteRequest, source: Import) -> HttpResponseBase:
        rows = QuarantinedRow.objects.filter(source=source, status=Status.OPEN)

        def dismiss(form: forms.Form) -> str:
            count = quarantine.dismiss_rows(actor=request.actor, rows=rows)
            return done(request, f"Rows dismissed: {count:,}.", page_url(source))

        return form_page(
            request,
            forms.Form(**posted(request)),
            dismiss,
            title="Dismiss all its waiting rows",
            about=f"Rows waiting: {rows.count():,}. Later files will leave them out too.",
            submit="Dismiss",
            dangerous=True,
            crumbs=[Link(str(source), page_url(source))],
        )

    @page(OPERATOR, of=Import)
    def replace(self, request: SiteRequest, source: Import) -> HttpResponseBase:
        def replace(form: ReplaceForm) -> str:
            rows = quarantine.replace_value(actor=request.actor, source=source, **form.cleaned_data)
            _say(request, quarantine.replay_rows(actor=request.actor, rows=rows))
            return page_url(source)

        reading = source.reading or {"header": [], "columns": {}}
        used = [reading["header"][at] for at in sorted(reading["columns"].values())]
        return form_page(
            request,
            ReplaceForm(
                used, **posted(request), initial=_first_suspect(source, request.GET.get("reason"))
            ),
            replace,
            title="Fix many rows at once",
            about="Each of this file's quarantined rows with this value is corrected and imported. "
            "What a status means is remembered for the store's later files.",
            submit="Replace and import",
            crumbs=[Link(str(source), page_url(source))],
        )


def _save_corrections(request: SiteRequest, row: QuarantinedRow) -> None:
    form = RowForm(row, **posted(request))
    if not form.is_valid():
        raise invalid("A cell holds a character that cannot be stored. Type it again.")
    if values := form.values():
        quarantine.correct_row(actor=request.actor, row=row, values=values)


def _stored_order(row: QuarantinedRow) -> Order | None:
    """The order that this row contradicts."""
    if row.status != Status.OPEN or row.reason not in row.CHOOSABLE:
        return None
    reader = reader_for(row.source, row.source.plan)
    number = reader.raw_id(row.current_cells, "order_id")
    return Order.objects.filter(store=row.store_id, number=number).first()


def _first_suspect(source: Import, reason: str | None) -> dict[str, str]:
    """The column and value at fault in the first row with this reason, as a starting point."""
    rows = QuarantinedRow.objects.filter(source=source, status=Status.OPEN).select_related("source")
    for row in rows.filter(reason=(reason or "").replace("\0", "")).order_by("line_number")[:20]:
        if suspects := suspect_cells(row):
            return {"column": row.header[suspects[0]], "old": row.current_cells[suspects[0]]}
    return {}


def _say(request: SiteRequest, outcome: Counter[str]) -> None:
    if count := outcome[Status.REPLAYED]:
        messages.success(request, f"Rows imported: {count:,}.")
    if count := outcome[Status.REPLAYING]:
        messages.info(request, f"{count:,} rows are being imported.")
    if count := outcome[Status.OPEN]:
        messages.warning(request, f"Rows that still cannot be imported: {count:,}.")
    if not outcome:
        messages.warning(request, "No open row matched, so nothing was imported.")
