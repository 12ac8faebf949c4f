from functools import cached_property

from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin

from orders.connectors.local.connector import LocalConnector
from orders.connectors.models import Connection, ConnectionRole
from orders.connectors.queries import live_connections
from orders.connectors.registry import connector_of
from tenants.accounts.models import Store
from tenants.web.api import RecordSerializer, TenantApi


class StoreSerializer(RecordSerializer):
    supported_actions = serializers.SerializerMethodField()

    class Meta:
        model = Store
        fields = (
            "id",
            "code",
            "name",
            "currency",
            "timezone",
            "margin_percent",
            "supported_actions",
        )

    def get_supported_actions(self, store: Store) -> list[str]:
        shop = self._shops.get(store.pk)
        return (connector_of(shop) if shop else LocalConnector(store)).supported_actions

    @cached_property
    def _shops(self) -> dict[int, Connection]:
        """Reads the shop connections once for the whole list of stores."""
        return {shop.store_id: shop for shop in live_connections().filter(role=ConnectionRole.SHOP)}


class StoreApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """The stores that this key may use."""

    queryset = Store.objects.all()
    serializer_class = StoreSerializer
