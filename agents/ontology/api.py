from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents.ontology.description import describe
from tenants.web.api import TenantApi


class OntologySerializer(serializers.Serializer[Any]):
    objects = serializers.ListField(child=serializers.DictField())
    links = serializers.ListField(child=serializers.DictField())
    actions = serializers.ListField(child=serializers.DictField())
    proposable = serializers.ListField(child=serializers.DictField())
    tools = serializers.ListField(child=serializers.DictField())


class OntologyApi(TenantApi):
    """The kinds of object, the links between them, and what may be done to them."""

    @extend_schema(responses=OntologySerializer)
    def retrieve(self, request: Request) -> Response:
        return Response(describe())
