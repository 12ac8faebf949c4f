from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.html import format_html

from orders.sales.queries import data_age, data_runs_to, resolve_as_of
from orders.segments.exports import file_name, mailing_list
from orders.segments.forms import SegmentForm, SnapshotForm, rows_of
from orders.segments.models import Segment, Snapshot, SnapshotMember
from orders.segments.queries import Selection, members_of, require_unarchived
from orders.segments.ready_made import ready_made, ready_made_for
from orders.segments.services import (
    archive_segment,
    create_segment,
    take_snapshot,
    unarchive_segment,
)
from orders.segments.worth import WORTH_DEFINITION, worth_of
from tenants.accounts.actors import Role
from tenants.accounts.models import Store
from tenants.web.api import csv_download
from tenants.web.charts import share_bar
from tenants.web.filters import badge, page_url
from tenants.web.pages import OPERATOR, Access, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site

_SHOWN = 25


class ArchivedFilter(admin.SimpleListFilter):
    title = parameter_name = "status"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        return [("archived", "Archived")]

    def choices(self, changelist: Any) -> Iterator[Any]:
        unfiltered, archived = super().choices(changelist)
        yield from ({**unfiltered, "display": "Active"}, archived)

    def queryset(self, request: Any, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(archived_at__isnull=self.value() != "archived")


@admin.register(Segment, site=tenant_site)
class SegmentAdmin(RecordAdmin):
    intro = "A segment is a set of rules. Use it for a campaign, or save a list of who meets them."
    when_empty = (
        "Import your orders, then build a segment of the customers who have stopped buying."
    )
    template = "orders/segment.html"
    list_display = ("name", "description", "store", "created_at")
    list_filter = (ArchivedFilter,)
    list_select_related = ("store",)
    ordering = ("-created_at",)

    def list_links(self, request: SiteRequest) -> list[Link]:
        links = [Link("Build a segment", self.url("new"), True)] * OPERATOR.allows(request)
        if request.GET.get("status") == "archived":
            links.append(Link("Show the active ones", self.url()))
        elif Segment.objects.exclude(archived_at=None).exists():
            links.append(Link("Show the archived ones", f"{self.url()}?status=archived"))
        return links

    def record_context(self, request: SiteRequest, record: Segment) -> dict[str, Any]:
        links = [Link("Save a list", self.url("snapshot", record))] * (not record.archived_at)
        if rows_of(record.rules, record.store.currency) is not None:
            links.append(Link("Change a copy", f"{self.url('new')}?like={record.pk}"))
        return {
            "snapshots": record.snapshots.order_by("-created_at")[:_SHOWN],
            "links": links if OPERATOR.allows(request) else [],
            "may_change": OPERATOR.allows(request),
        }

    @page(Access(Role.OPERATOR, post_only=True))
    def archive(self, request: SiteRequest, segment: Segment) -> HttpResponseBase:
        archive_segment(actor=request.actor, segment=segment)
        return redirect(done(request, "The segment is archived.", page_url(segment)))

    @page(Access(Role.OPERATOR, post_only=True))
    def unarchive(self, request: SiteRequest, segment: Segment) -> HttpResponseBase:
        unarchive_segment(actor=request.actor, segment=segment)
        return redirect(done(request, "The segment is back.", page_url(segment)))

    @page(OPERATOR, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        def build(form: SegmentForm) -> str:
            names = ("store", "name", "rules", "require_consent")
            given = {name: form.cleaned_data[name] for name in names}
            return _take(request, create_segment(actor=request.actor, **given), form)

        return form_page(
            request,
            SegmentForm(**posted(request), initial=_starting_point(request)),
            build,
            title="Build a segment",
            submit="Find these customers",
            template="orders/segment_builder.html",
            ready_made=ready_made(),
            crumbs=self.crumbs(),
        )

    @page(Access(Role.OPERATOR, post_only=True), of=False)
    def counts(self, request: SiteRequest) -> HttpResponseBase:
        """The part of the builder that changes as its form does."""
        form = SegmentForm(data=request.POST)
        form.fields["name"].required = False
        context: dict[str, Any] = {"form": form}
        if form.is_valid():
            given = form.cleaned_data
            segment = Segment(**{n: given[n] for n in ("store", "rules", "require_consent")})
            as_of = resolve_as_of(segment.store, given["as_of"])
            selection, runs_to = Selection(segment, as_of), data_runs_to(segment.store)
            counts = selection.count()
            context |= {
                "counts": counts,
                "worth": worth_of(selection.eligible(), segment.store, as_of),
                "worth_definition": WORTH_DEFINITION,
                "currency": segment.store.currency,
                "funnel": _funnel(counts.customers, [(s.left_out, s.text) for s in counts.steps]),
                "is_limited": (given["limit"] or counts.eligible) < counts.eligible,
                "runs_to": runs_to,
                "age": data_age(segment.store, runs_to),
            }
        return TemplateResponse(request, "orders/segment_counts.html", context)

    @page(OPERATOR)
    def snapshot(self, request: SiteRequest, segment: Segment) -> HttpResponseBase:
        require_unarchived(segment)
        return form_page(
            request,
            SnapshotForm(**posted(request)),
            lambda form: _take(request, segment, form),
            title="Save a list",
            submit="Save the list",
            crumbs=self.crumbs(segment),
        )


@admin.register(Snapshot, site=tenant_site)
class SnapshotAdmin(RecordAdmin):
    title = "Saved lists"
    intro = "Who was in a segment at one moment. Later imports do not change a saved list."
    when_empty = "Open a segment to save a list of its customers."
    template = "orders/snapshot.html"
    list_display = ("__str__", "count", "store", "created_at")
    list_select_related = ("store", "segment")
    ordering = ("-created_at",)

    def record_context(self, request: SiteRequest, record: Snapshot) -> dict[str, Any]:
        download = Link("Download for a mail tool", self.url("export", record))
        everyone = record.total_eligible + sum(record.excluded.values())
        return {
            "title": f"List of {record.as_of}",
            "funnel": _funnel(
                everyone, [(count, f"Less those {why}") for count, why in record.left_out]
            ),
            "links": [download] if record.count and OPERATOR.allows(request) else [],
            "crumbs": self.admin_site.get_model_admin(Segment).crumbs(record.segment),
            "members": members_of(record).order_by("pk")[:_SHOWN],
            "age": data_age(record.store, record.data_runs_to),
        }

    @page(OPERATOR)
    def export(self, request: SiteRequest, snapshot: Snapshot) -> HttpResponseBase:
        return csv_download(
            mailing_list(actor=request.actor, snapshot=snapshot), file_name(snapshot)
        )


@admin.register(SnapshotMember, site=tenant_site)
class SnapshotMemberAdmin(RecordAdmin):
    title = "Customers on the list"
    intro = "The customers who were on the list when it was saved."
    when_empty = "Open a saved list to see its customers."
    list_display = ("reference", "name", "consent_now")
    list_lookups = ("snapshot",)
    list_select_related = ("customer",)
    ordering = ("snapshot_id", "customer_id")

    @admin.display(description="customer")
    def reference(self, member: SnapshotMember) -> str:
        return format_html('<a href="{}">{}</a>', page_url(member.customer), member.customer.ref)

    def name(self, member: SnapshotMember) -> str:
        return member.customer.name

    def consent_now(self, member: SnapshotMember) -> str:
        return badge(member.customer.consent)


def _starting_point(request: SiteRequest) -> dict[str, Any]:
    if like := request.GET.get("like"):
        segment = Segment.objects.find(like)
        names = ("name", "rules", "require_consent")
        return {"store": segment.store, **{name: getattr(segment, name) for name in names}}
    if products := request.GET.getlist("first_product"):
        rules = {"field": "first_product", "op": "in", "value": products}
        return {"store": request.GET.get("store"), "rules": rules}
    stores = list(Store.objects.all())
    named = [store for store in stores if store.code == request.GET.get("store")]
    offered = next(iter(ready_made_for(named or stores[:1]).values()), ready_made())
    ready = offered.get(request.GET.get("start", ""), offered["lapsed"])
    return {"store": request.GET.get("store"), **asdict(ready)}


def _funnel(everyone: int, steps: list[tuple[int, str]]) -> list[tuple[str, int, int, str]]:
    """Each step's words, how many it leaves out, how many remain, and a bar of both."""
    rows: list[tuple[str, int, int, str]] = []
    remaining = everyone
    for left_out, text in [(0, "Every customer of the store"), *steps]:
        remaining -= left_out
        rows.append((text, left_out, remaining, share_bar([remaining, left_out], everyone)))
    return rows


def _take(request: SiteRequest, segment: Segment, form: SnapshotForm) -> str:
    as_of, limit = form.cleaned_data["as_of"], form.cleaned_data["limit"]
    return page_url(take_snapshot(actor=request.actor, segment=segment, as_of=as_of, limit=limit))
