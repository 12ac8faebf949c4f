from typing import Any

from rest_framework import serializers
from rest_framework.mixins import ListModelMixin

from tenants.audit.models import AuditEntry
from tenants.base.schemas import Name
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi
from tenants.web.typed_json import TypedJson


class AuditFilter(StoreFilter):
    action: Name | None = None
    target: Name | None = None


class AuditEntrySerializer(RecordSerializer):
    actor_name = serializers.CharField()
    data: Any = TypedJson()

    class Meta:
        model = AuditEntry
        fields = (
            *("id", "sequence", "at", "actor", "actor_name", "via", "action", "target", "store"),
            *("data", "previous_hash", "hash"),
        )


class AuditApi(ListModelMixin, TenantApi):
    """The audit log, oldest first. A key with store limits sees only its stores' entries."""

    queryset = AuditEntry.objects.select_related("store", "user")
    serializer_class = AuditEntrySerializer
    query_schemas = {"list": AuditFilter}
