from dataclasses import asdict
from typing import Literal

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from orders.sales.api import BriefCustomerSerializer
from orders.sales.models import Customer
from portal.privacy.erasure import erase_shopper
from portal.privacy.export import shopper_download
from portal.privacy.shoppers import Shopper
from tenants.accounts.actors import Role
from tenants.base.schemas import StrictSchema
from tenants.web.api import TenantApi


class EraseShopper(StrictSchema):
    confirm: Literal["erase"]


class ErasureSerializer(serializers.Serializer[None]):
    records = serializers.IntegerField()
    orders = serializers.IntegerField()
    files = serializers.IntegerField()
    mentions = serializers.IntegerField()
    similar = serializers.ListField(child=serializers.CharField())


class ShopperApi(TenantApi):
    queryset = Customer.objects.all()
    serializer_class = BriefCustomerSerializer

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponseBase:
        """Everything stored about this customer and the records linked to them. For owners."""
        return shopper_download(actor=self.actor, about=self.get_object())

    @extend_schema(request=EraseShopper, responses=ErasureSerializer)
    @action(detail=True, methods=["post"])
    def erase(self, request: Request, pk: str) -> Response:
        """Erases this customer and the records linked to them, for good. For owners."""
        shopper = Shopper([self.get_object().pk])
        self.actor.require(Role.OWNER)
        self.body(EraseShopper)
        return Response(asdict(erase_shopper(actor=self.actor, shopper=shopper)))
