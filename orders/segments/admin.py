from typing import Any

from django.contrib import admin
from django.http import HttpResponseBase
from django.utils.html import format_html

from orders.sales.queries import data_age
from orders.segments.forms import SegmentForm, SnapshotForm
from orders.segments.models import Segment, Snapshot, SnapshotMember
from orders.segments.queries import members_of
from orders.segments.services import create_segment, take_snapshot
from tenants.accounts.actors import Role
from tenants.web.filters import badge, page_url
from tenants.web.pages import OPERATOR, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import MenuItem, tenant_site

_SHOWN = 25


@admin.register(Segment, site=tenant_site)
class SegmentAdmin(RecordAdmin):
    menu = MenuItem("Campaigns", 1, "Segments", "filter_alt")
    intro = (
        "A segment is a set of rules. A snapshot freezes who meets them, and a proposal uses it."
    )
    when_empty = (
        "Import your orders, then build a segment of the customers who have stopped buying."
    )
    template = "orders/segment.html"
    list_display = ("name", "description", "store", "created_at")
    list_select_related = ("store",)
    ordering = ("-created_at",)

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Build a segment", self.url("new"), True)] if OPERATOR.allows(request) else []

    def record_context(self, request: SiteRequest, record: Segment) -> dict[str, Any]:
        take = Link("Take a snapshot", self.url("snapshot", record), primary=True)
        return {
            "snapshots": record.snapshots.order_by("-created_at")[:_SHOWN],
            "links": [take] if request.actor.has(Role.OPERATOR) else [],
        }

    @page(OPERATOR, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        def build(form: SegmentForm) -> str:
            segment = create_segment(
                actor=request.actor,
                rules=form.rules(),
                **{name: form.cleaned_data[name] for name in ("store", "name", "require_consent")},
            )
            return _take(request, segment, form)

        return form_page(
            request,
            SegmentForm(**posted(request), initial={"store": request.GET.get("store")}),
            build,
            title="Build a segment",
            submit="Find these customers",
            crumbs=self.crumbs(),
        )

    @page(OPERATOR)
    def snapshot(self, request: SiteRequest, segment: Segment) -> HttpResponseBase:
        return form_page(
            request,
            SnapshotForm(**posted(request)),
            lambda form: _take(request, segment, form),
            title="Take a snapshot",
            submit="Take the snapshot",
            crumbs=self.crumbs(segment),
        )


@admin.register(Snapshot, site=tenant_site)
class SnapshotAdmin(RecordAdmin):
    intro = "Who was in a segment at one moment. Later imports do not change a snapshot."
    when_empty = "Open a segment to take a snapshot of it."
    template = "orders/snapshot.html"
    list_display = ("__str__", "count", "store", "created_at")
    list_select_related = ("store", "segment")
    ordering = ("-created_at",)

    def record_context(self, request: SiteRequest, record: Snapshot) -> dict[str, Any]:
        return {
            "title": f"Snapshot on {record.as_of}",
            "crumbs": self.admin_site.get_model_admin(Segment).crumbs(record.segment),
            "members": members_of(record).order_by("pk")[:_SHOWN],
            "age": data_age(record.data_runs_to, max(record.as_of, record.store.today())),
        }


@admin.register(SnapshotMember, site=tenant_site)
class SnapshotMemberAdmin(RecordAdmin):
    intro = "The customers who were in the snapshot when it was taken."
    when_empty = "Open a snapshot to see its customers."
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


def _take(request: SiteRequest, segment: Segment, form: SnapshotForm) -> str:
    as_of, limit = form.cleaned_data["as_of"], form.cleaned_data["limit"]
    return page_url(take_snapshot(actor=request.actor, segment=segment, as_of=as_of, limit=limit))
