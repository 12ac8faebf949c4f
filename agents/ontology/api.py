from typing import Any, Literal

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from agents.ontology.description import describe
from tenants.web.api import TenantApi

JsonSchema = dict[str, Any]


class OntologyObject(BaseModel):
    name: str
    description: str
    routes: list[str]
    properties: dict[str, JsonSchema]


class OntologyLink(BaseModel):
    name: str
    source: str = Field(alias="from")
    to: str
    cardinality: Literal["one_to_one", "many_to_one"]
    optional: bool


class OntologyAction(BaseModel):
    name: str
    object: str | None
    description: str
    method: str
    route: str
    input: JsonSchema | None


class ProposableAction(BaseModel):
    kind: str
    input: JsonSchema


class OntologyTool(BaseModel):
    name: str
    description: str
    effect: str
    input: JsonSchema


class Ontology(BaseModel):
    objects: list[OntologyObject]
    links: list[OntologyLink]
    actions: list[OntologyAction]
    proposable: list[ProposableAction]
    tools: list[OntologyTool]


class OntologyApi(TenantApi):
    """The kinds of object, the links between them, and what may be done to them."""

    @extend_schema(responses=Ontology)
    def retrieve(self, request: Request) -> Response:
        return Response(describe())
