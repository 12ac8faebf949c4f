from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin

from orders.connectors.capabilities import supported_actions
from tenants.accounts.models import Store
from tenants.web.api import RecordSerializer, TenantApi


class StoreSerializer(RecordSerializer):
    supported_actions = serializers.SerializerMethodField()

    class Meta:
        model = Store
        fields = ("id", "code", "name", "currency", "timezone", "supported_actions")

    def get_supported_actions(self, store: Store) -> list[str]:
        return supported_actions(store)


class StoreApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """The stores that this key may use."""

    queryset = Store.objects.all()
    serializer_class = StoreSerializer
