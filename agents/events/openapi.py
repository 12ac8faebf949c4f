"""The `webhooks` of the OpenAPI schema."""

from typing import Any

from drf_spectacular.utils import OpenApiWebhook

from agents.events.payloads import PAYLOADS, Payload
from orders.connectors.webhook.events import EVENT_TYPES

_HEADERS = {
    "webhook-id": "The same on every try, and the same as `data.id`",
    "webhook-timestamp": "The Unix time of this try",
    "webhook-signature": "As Standard Webhooks describes",
}
_TEXT = {"type": "string"}


def _operation(payload: type[Payload]) -> dict[str, Any]:
    own = payload.model_json_schema(mode="serialization")
    body = _object(
        type={**_TEXT, "const": payload.type},
        timestamp={**_TEXT, "format": "date-time"},
        data=_object(id=_TEXT, store=_TEXT, **own["properties"]),
    )
    return {
        "summary": EVENT_TYPES[payload.type].label,
        "description": own["description"],
        "tags": ["events"],
        "parameters": [
            {"name": name, "in": "header", "required": True, "description": text, "schema": _TEXT}
            for name, text in _HEADERS.items()
        ],
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
        "responses": {"2XX": {"description": "The event is accepted, and is not sent again."}},
    }


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


WEBHOOKS = [OpenApiWebhook(each.type, {"post": _operation(each)}) for each in PAYLOADS]
