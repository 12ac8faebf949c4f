from functools import cached_property

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orders.connectors.local.connector import LocalConnector
from orders.connectors.models import Connection, ConnectionRole
from orders.connectors.queries import live_connections
from orders.connectors.registry import connector_of
from portal.onboarding.services import open_store
from tenants.accounts.actors import Role
from tenants.accounts.models import Store
from tenants.base.refusals import NotFound
from tenants.base.schemas import Name, StrictSchema
from tenants.lifecycle.services import rename_store
from tenants.web.api import RecordSerializer, TenantApi


class NewStore(StrictSchema):
    code: Name
    name: Name
    currency: Name
    timezone: Name


class StoreChange(StrictSchema):
    """A store's code, currency and time zone never change."""

    name: Name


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


class StoreApi(ListModelMixin, TenantApi):
    """The stores that this key may use."""

    queryset = Store.objects.all()
    serializer_class = StoreSerializer
    lookup_field = "code"

    @extend_schema(request=NewStore)
    def create(self, request: Request) -> Response:
        self.actor.require(Role.OWNER)
        return self.respond(open_store(actor=self.actor, **dict(self.body(NewStore))), 201)

    def retrieve(self, request: Request, code: str) -> Response:
        """A store's id also works here, and comes before a code that looks the same."""
        by_id = {str(store.pk): store for store in self.get_queryset()}
        return self.respond(by_id.get(code) or self.get_object())

    @extend_schema(request=StoreChange)
    def partial_update(self, request: Request, code: str) -> Response:
        store, name = self.get_object(), self.body(StoreChange).name
        return self.respond(rename_store(actor=self.actor, store=store, name=name))

    def get_object(self) -> Store:
        for store in self.get_queryset():
            if store.code.casefold() == self.kwargs["code"].casefold():
                self.subject = store
                return store
        raise NotFound("not_found", "There is no such store. Check the code.")
