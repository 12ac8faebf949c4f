from datetime import date

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orders.connectors.models import ConnectionRole
from orders.sales.queries import data_runs_to
from orders.sync.models import Sync
from orders.sync.queries import live_syncs
from orders.sync.services import request_sync
from tenants.accounts.queries import store_by_code
from tenants.base.schemas import Name, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi


class SyncRequest(StrictSchema):
    store: Name
    role: Name = ConnectionRole.SHOP.value


class SyncSerializer(RecordSerializer):
    role = serializers.CharField(source="connection.role")
    status = serializers.CharField()
    data_runs_to = serializers.SerializerMethodField()

    class Meta:
        model = Sync
        fields = (
            *("id", "store", "connection", "role", "status", "code", "detail"),
            *("synced_at", "data_runs_to", "due_at", "hinted_at", "sees_all_orders"),
        )

    def get_data_runs_to(self, sync: Sync) -> date | None:
        return data_runs_to(sync.store)


class SyncApi(ListModelMixin, TenantApi):
    """How fresh the data is, for each connection that is read."""

    queryset = live_syncs()
    serializer_class = SyncSerializer
    query_schemas = {"list": StoreFilter}

    @extend_schema(request=SyncRequest, responses={202: SyncSerializer})
    def create(self, request: Request) -> Response:
        """Has a worker read that connection now. What it finds appears in `imports/`."""
        body = self.body(SyncRequest)
        sync = request_sync(actor=self.actor, store=store_by_code(body.store), role=body.role)
        return self.respond(sync, status=202)
