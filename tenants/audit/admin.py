from typing import Any

from django.contrib import admin
from django.db.models import QuerySet

from tenants.audit.models import AuditEntry
from tenants.web.records import RecordAdmin
from tenants.web.sites import staff_site, tenant_site


@admin.register(AuditEntry, site=tenant_site)
class AuditAdmin(RecordAdmin):
    intro = "Who did what, and what was refused."
    when_empty = "Entries appear here as people import, propose and approve."
    template = "tenants/audit_entry.html"
    list_display = ("sequence", "at", "who", "what", "on")
    list_select_related = ("user",)
    search_fields = ("^action", "=target")
    ordering = ("-sequence",)

    @admin.display(description="who")
    def who(self, entry: AuditEntry) -> str:
        return entry.actor_name

    @admin.display(description="on")
    def on(self, entry: AuditEntry) -> str:
        kind, _, identifier = entry.target.partition(":")
        return f"{kind} {identifier[:8]}"

    @admin.display(description="what")
    def what(self, entry: AuditEntry) -> str:
        return f"refused: {entry.data['code']}" if entry.action == "refused" else entry.action


@admin.register(AuditEntry, site=staff_site)
class PlatformAuditAdmin(AuditAdmin):
    intro = "What has been done to the platform itself. Each tenant has a log of its own."
    when_empty = "Entries appear here when tenants are set up or removed."

    def get_queryset(self, request: Any) -> QuerySet[AuditEntry]:
        return AuditEntry.objects.filter(tenant=None).order_by("-sequence")
