"""The upload wizard, and each import's report."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import admin
from django.db.models import Count, Min
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse

from orders.imports import revert, services
from orders.imports.exports import quarantined_rows_csv
from orders.imports.forms import MappingForm, UploadForm
from orders.imports.models import Import, Kind, QuarantinedRow
from orders.imports.preview import preview
from orders.imports.queries import saved_options
from orders.imports.reading.conventions import Options
from orders.imports.reading.vocabulary import label
from orders.sales.models import Customer
from orders.sales.rules import Consent
from tenants.accounts.actors import Role
from tenants.accounts.models import Store
from tenants.web.api import csv_download
from tenants.web.pages import OPERATOR, Access, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site

_OPERATOR_POST = Access(Role.OPERATOR, post_only=True)


def stores_of(source: Import) -> list[Store]:
    """Those that its rows went to, or else the one that it was uploaded for."""
    if source.default_store and set(source.store_ids) <= {source.default_store.pk}:
        return [source.default_store]
    return list(Store.objects.filter(pk__in=source.store_ids))


@admin.register(Import, site=tenant_site)
class ImportAdmin(RecordAdmin):
    intro = "Every row of every file is accounted for, and the file itself is kept."
    when_empty = "Export the orders from your shop, and upload the file just as it is."
    template = "orders/import.html"
    list_display = ("file_name", "kind", "stores", "status_badge", "outcome", "created_at")
    list_filter = ("kind", "status")
    list_select_related = ("default_store",)
    ordering = ("-created_at",)

    @admin.display(description="store")
    def stores(self, source: Import) -> str:
        return ", ".join(map(str, stores_of(source))) or "Named in the file"

    @admin.display(description="rows")
    def outcome(self, source: Import) -> str:
        counts = {
            "accepted": source.accepted,
            "updated": source.updated,
            f"duplicate{pluralize(source.duplicates)}": source.duplicates,
            "quarantined": source.quarantined,
        }
        return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "None"

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Upload a file", self.url("upload"), True)] if OPERATOR.allows(request) else []

    def record_context(self, request: SiteRequest, record: Import) -> dict[str, Any]:
        rows = QuarantinedRow.objects.filter(source=record)
        reasons = rows.filter(status=QuarantinedRow.Status.OPEN).values("reason")
        is_replaying = rows.filter(status=QuarantinedRow.Status.REPLAYING).exists()
        lacks_consent = (
            record.status == Import.Status.COMPLETED
            and record.kind == Kind.ORDERS
            and not Customer.objects.filter(
                store__in=record.store_ids, consent=Consent.YES
            ).exists()
        )
        return {
            "reasons": reasons.annotate(count=Count("pk"), example=Min("detail")).order_by(
                "-count"
            ),
            "is_replaying": is_replaying,
            "columns": {label(n): c for n, c in record.detected.get("columns", {}).items()},
            "dates": {label(n): o for n, o in record.detected.get("date_orders", {}).items()},
            "superseded": rows.filter(status=QuarantinedRow.Status.SUPERSEDED).count(),
            "dismissed": rows.filter(status=QuarantinedRow.Status.DISMISSED).count(),
            "lacks_consent": lacks_consent,
            "may_act": OPERATOR.allows(request),
            "refresh": record.is_under_way or is_replaying,
            "links": self._next_steps(record, lacks_consent) if OPERATOR.allows(request) else [],
        }

    def _next_steps(self, source: Import, lacks_consent: bool) -> list[Link]:
        if source.can_be_changed:
            return [Link("Check the columns and import", self.url("wizard", source), primary=True)]
        if source.status == Import.Status.FAILED:
            return [Link("Revert this import", self.url("revert", source))]
        if source.status != Import.Status.COMPLETED:
            return []
        store = {"store": source.default_store.code} if source.default_store else {}
        links = [Link("Revert this import", self.url("revert", source))]
        if source.kind != Kind.PRODUCTS:
            url = f"{reverse('tenant:orders_segment_new')}?{urlencode(store)}"
            links.insert(0, Link("Next: build a segment", url, primary=not lacks_consent))
        if lacks_consent:
            url = f"{self.url('upload')}?{urlencode({'kind': Kind.CUSTOMERS, **store})}"
            links.insert(0, Link("Next: upload customers and their consent", url, primary=True))
        return links

    @page(OPERATOR, of=False)
    def upload(self, request: SiteRequest) -> HttpResponseBase:
        def keep(form: UploadForm) -> str:
            given = form.cleaned_data
            source = services.upload(
                actor=request.actor,
                kind=given["kind"],
                file=given["file"],
                name=given["file"].name,
                store=given.get("store"),
            )
            return self.url("wizard", source)

        return form_page(
            request,
            UploadForm(**posted(request), initial=request.GET.dict()),
            keep,
            title="Upload a file",
            about="You will see how it is read before anything is imported.",
            submit="Upload and preview",
            crumbs=self.crumbs(),
        )

    @page(OPERATOR)
    def wizard(self, request: SiteRequest, source: Import) -> HttpResponseBase:
        if not source.can_be_changed:
            return redirect(self.url("change", source))
        options, found = Options(**source.options), preview(source)

        def proceed(form: MappingForm) -> str:
            store, remember = form.cleaned_data["store"], form.cleaned_data["remember"]
            kind, chosen = form.answered(options)
            services.change_draft(
                actor=request.actor, source=source, kind=kind, options=chosen, store=store
            )
            if "import" not in request.POST or preview(source).refusal:
                return f"{self.url('wizard', source)}{'?remember=on' if remember else ''}"
            services.start_import(actor=request.actor, source=source, remember=remember)
            return self.url("change", source)

        uses_saved = options != Options() and options == saved_options(source)
        initial = {
            **source.options,
            "store": source.default_store and source.default_store.code,
            "remember": uses_saved or "remember" in request.GET,
        }
        return form_page(
            request,
            MappingForm(source.kind, found, **posted(request), initial=initial),
            proceed,
            title="Check the columns",
            submit="Import",
            template="orders/import_wizard.html",
            record=source,
            preview=found,
            uses_saved=uses_saved,
            crumbs=self.crumbs(source),
        )

    @page(_OPERATOR_POST)
    def discard(self, request: SiteRequest, source: Import) -> HttpResponseBase:
        services.discard_draft(actor=request.actor, source=source)
        return redirect(done(request, f"Discarded {source}.", self.url()))

    @page(_OPERATOR_POST)
    def resume(self, request: SiteRequest, source: Import) -> HttpResponseBase:
        services.start_import(actor=request.actor, source=source)
        return redirect(self.url("change", source))

    @page(OPERATOR)
    def download(self, request: SiteRequest, source: Import) -> HttpResponseBase:
        file = quarantined_rows_csv(actor=request.actor, source=source)
        return csv_download(file, "quarantined-rows.csv")

    @page(OPERATOR)
    def revert(self, request: SiteRequest, source: Import) -> HttpResponseBase:
        def start(form: forms.Form) -> str:
            revert.revert_import(actor=request.actor, source=source)
            return self.url("change", source)

        return form_page(
            request,
            forms.Form(**posted(request)),
            start,
            title="Revert this import",
            submit="Revert",
            dangerous=True,
            template="orders/import_revert.html",
            record=source,
            preview=revert.preview_revert(source),
            stores=stores_of(source),
            crumbs=self.crumbs(source),
        )
