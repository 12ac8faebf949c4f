from rest_framework.mixins import ListModelMixin, RetrieveModelMixin

from tenants.accounts.models import Store
from tenants.web.api import RecordSerializer, TenantApi


class StoreSerializer(RecordSerializer):
    class Meta:
        model = Store
        fields = ("id", "code", "name", "currency", "timezone", "supported_actions")


class StoreApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """The stores that this key may use."""

    queryset = Store.objects.all()
    serializer_class = StoreSerializer
