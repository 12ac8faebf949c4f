"""What the OpenAPI schema says of every route: the key, strict queries, and problems."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, PolymorphicProxySerializer
from pydantic import BaseModel


class Problem(BaseModel):
    """An RFC 9457 problem. `code` is stable, and `detail` says what to do."""

    type: str
    title: str
    status: int
    code: str
    detail: str


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = "tenants.web.keys.KeyAuthentication"
    name = "key"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class Schema(AutoSchema):
    view: Any

    def get_override_parameters(self) -> list[Any]:
        parameters = []
        if "{id}" in self.path:
            parameters.append(OpenApiParameter("id", str, OpenApiParameter.PATH))
        if query_schema := self.view.query_schema():
            schema = query_schema.model_json_schema()
            for name, field in schema["properties"].items():
                # A query parameter is absent, never null.
                kind = field["anyOf"][0] if "anyOf" in field else field
                if "$ref" in kind:
                    kind = schema["$defs"][kind["$ref"].rpartition("/")[2]]
                about = field.get("description", "")
                kind = {key: kind[key] for key in kind if key not in ("title", "description")}
                is_required = name in schema.get("required", ())
                parameters.append(OpenApiParameter(name, kind, "query", is_required, about))
        return parameters

    def _get_request_for_media_type(self, serializer: Any, direction: Any = "request") -> Any:
        schema, is_required = super()._get_request_for_media_type(serializer, direction)
        return schema, is_required or isinstance(serializer, PolymorphicProxySerializer)

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        problem = self._get_response_for_code(Problem, "4XX", ["application/problem+json"])
        return {**super()._get_response_bodies(direction), "4XX": problem, "5XX": problem}
