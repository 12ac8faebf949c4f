from typing import Annotated, Any

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orders.returns.claims import mark_done
from orders.returns.models import Claim, Delivery
from orders.returns.policy import LONGEST_WINDOW_DAYS, Settings
from orders.returns.queries import settings_of
from orders.returns.requests import Reference
from orders.returns.services import MOST_DELIVERIES, enter_deliveries, set_returns_policy
from tenants.accounts.models import Store
from tenants.accounts.queries import store_by_code
from tenants.base.money import MAX_MINOR
from tenants.base.refusals import invalid
from tenants.base.schemas import Day, Name, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi


class OneStore(StrictSchema):
    store: Name


class ReturnsPolicyChange(OneStore):
    window_days: Annotated[int, Field(ge=0, le=LONGEST_WINDOW_DAYS)] | None = None
    refund_sale_items: bool | None = None
    auto_approve_up_to_minor: Annotated[int, Field(ge=0, le=MAX_MINOR)] | None = None


class Delivered(StrictSchema):
    order: Reference
    delivered_on: Day


class NewDeliveries(OneStore):
    deliveries: Annotated[list[Delivered], Field(min_length=1, max_length=MOST_DELIVERIES)]


class ShopTaskSerializer(RecordSerializer):
    task = serializers.CharField()

    class Meta:
        model = Claim
        fields = (
            *("id", "store", "order_number", "kind", "status", "task", "amount_minor"),
            *("currency", "created_at"),
        )


class ReturnsPolicySerializer(serializers.Serializer[Any]):
    store = serializers.CharField()
    window_days = serializers.IntegerField()
    refund_sale_items = serializers.BooleanField()
    auto_approve_up_to_minor = serializers.IntegerField()


class DeliverySerializer(RecordSerializer):
    class Meta:
        model = Delivery
        fields = ("id", "store", "order_number", "delivered_on")


class EnteredSerializer(serializers.Serializer[Any]):
    entered = serializers.IntegerField()


class ShopTaskApi(ListModelMixin, TenantApi):
    """What is recorded here, and still to be done in the shop. Each has its proposal's id."""

    queryset = Claim.objects.select_related("store").prefetch_related("units")
    serializer_class = ShopTaskSerializer
    query_schemas = {"list": StoreFilter}

    def filter_queryset(self, queryset: Any) -> Any:
        return super().filter_queryset(queryset).filter(status=Claim.Status.TO_DO)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def done(self, request: Request, pk: str) -> Response:
        claim = self.get_object()
        self.body(StrictSchema)
        mark_done(actor=self.actor, claim=claim)
        return self.respond(claim)


class DeliveryApi(ListModelMixin, TenantApi):
    """Delivery dates for orders whose export has none. One bad entry refuses them all."""

    queryset = Delivery.objects.select_related("store")
    serializer_class = DeliverySerializer
    query_schemas = {"list": StoreFilter}

    @extend_schema(request=NewDeliveries, responses={200: EnteredSerializer})
    def create(self, request: Request) -> Response:
        new = self.body(NewDeliveries)
        days = {entry.order: entry.delivered_on for entry in new.deliveries}
        if len(days) < len(set(new.deliveries)):
            raise invalid("deliveries: an order has two different dates.")
        count = enter_deliveries(actor=self.actor, store=store_by_code(new.store), days=days)
        return Response({"entered": count})


class ReturnsPolicyApi(TenantApi):
    """One store's returns policy. What a change leaves out stays as it is."""

    serializer_class = ReturnsPolicySerializer
    query_schemas = {"retrieve": OneStore}

    def retrieve(self, request: Request) -> Response:
        return self.respond(_policy_of(store_by_code(self.query.store)))

    @extend_schema(request=ReturnsPolicyChange)
    def update(self, request: Request) -> Response:
        change = self.body(ReturnsPolicyChange)
        store = store_by_code(change.store)
        new = _policy_of(store) | change.model_dump(exclude_none=True)
        set_returns_policy(
            actor=self.actor,
            store=store,
            settings=Settings(new["window_days"], new["refund_sale_items"]),
            auto_approve_up_to_minor=new["auto_approve_up_to_minor"],
        )
        return self.respond(_policy_of(store))


def _policy_of(store: Store) -> dict[str, Any]:
    limit = store.auto_approve_up_to_minor
    return {"store": store.code, "auto_approve_up_to_minor": limit, **vars(settings_of(store))}
