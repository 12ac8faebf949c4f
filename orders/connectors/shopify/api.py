from datetime import date, datetime

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orders.connectors.shopify.models import ShopSync
from orders.connectors.shopify.queries import live_syncs
from orders.connectors.shopify.sync import request_sync
from orders.sales.queries import data_runs_to, synced_at
from tenants.accounts.queries import store_by_code
from tenants.base.shapes import Name, Shape
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi


class SyncRequest(Shape):
    store: Name


class SyncSerializer(RecordSerializer):
    status = serializers.CharField()
    synced_at = serializers.SerializerMethodField()
    data_runs_to = serializers.SerializerMethodField()

    class Meta:
        model = ShopSync
        fields = (
            *("id", "store", "connection", "status", "code", "detail"),
            *("synced_at", "data_runs_to", "due_at", "hinted_at", "sees_all_orders"),
        )

    def get_synced_at(self, sync: ShopSync) -> datetime | None:
        return synced_at(sync.store)

    def get_data_runs_to(self, sync: ShopSync) -> date | None:
        return data_runs_to(sync.store)


class SyncApi(ListModelMixin, TenantApi):
    """How fresh the data is, for each store that is connected to Shopify."""

    queryset = live_syncs()
    serializer_class = SyncSerializer
    query_shapes = {"list": StoreFilter}

    @extend_schema(request=SyncRequest, responses={202: SyncSerializer})
    def create(self, request: Request) -> Response:
        """Has a worker read the shop now. What it finds appears in `imports/`."""
        store = store_by_code(self.body(SyncRequest).store)
        return self.respond(request_sync(actor=self.actor, store=store), status=202)
