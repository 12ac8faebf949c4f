"""Requests to Klaviyo's API. A request that does not succeed raises a `Failure`."""

import json
from collections.abc import Mapping
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from django.views.decorators.debug import sensitive_variables
from pydantic import BaseModel, ValidationError

from orders.connectors.failures import Declined, Failure, InDoubt, Unavailable, network_failures
from orders.connectors.models import Connection
from tenants.base import outbound

API_URL, REVISION = "https://a.klaviyo.com", "2026-07-15"
RATE_LIMITED, REJECTED = "rate_limited", "request_rejected"
# No request can succeed until the owner has entered another key.
KEY_FAULTS = {401: "key_refused", 403: "missing_scope"}
_JSON = "application/vnd.api+json"

Attributes = TypeVar("Attributes", bound=BaseModel)


class Resource(BaseModel, Generic[Attributes]):
    id: str
    attributes: Attributes


class _Links(BaseModel):
    next: str | None = None


class Listing(BaseModel, Generic[Attributes]):
    data: list[Resource[Attributes]]
    links: _Links = _Links()

    @property
    def next_cursor(self) -> str | None:
        """Only the cursor is taken from the link, so that the key goes to no other address."""
        return parse_qs(urlsplit(self.links.next or "").query).get("page[cursor]", [None])[0]


class _Error(BaseModel):
    detail: str = ""
    source: dict[str, Any] | None = None


class _Errors(BaseModel):
    errors: list[_Error]


class Client:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def read(
        self,
        path: str,
        listing: type[Listing[Attributes]],
        query: Mapping[str, str],
        cursor: str | None = None,
    ) -> Listing[Attributes]:
        query = {**query, "page[cursor]": cursor} if cursor else query
        try:
            reply = self._request("GET", f"{path}?{urlencode(query, quote_via=quote)}")
            return listing.model_validate_json(reply.body)
        except InDoubt as failure:
            raise Unavailable(failure.reason) from None
        except ValidationError:
            raise Unavailable("unreadable_reply") from None

    def create(self, path: str, resource: Mapping[str, Any]) -> None:
        self._request("POST", path, json.dumps({"data": resource}).encode())

    @sensitive_variables()
    def _request(self, method: str, path: str, body: bytes | None = None) -> outbound.Reply:
        headers = {
            "Authorization": f"Klaviyo-API-Key {self.connection.secrets()['api_key']}",
            "revision": REVISION,
            "Accept": _JSON,
            "Content-Type": _JSON,
        }
        url = f"{api_url(self.connection)}/api/{path}"
        with network_failures():
            reply = outbound.request(method, url, body=body, headers=headers)
        if not 200 <= reply.status < 300:
            raise _failure_of(reply)
        return reply


def api_url(connection: Connection) -> str:
    return str(connection.settings.get("api_url") or API_URL)


def _failure_of(reply: outbound.Reply) -> Failure:
    if reply.status == 429:
        return Unavailable(RATE_LIMITED, retry_in=reply.retry_after or 5)
    if not 400 <= reply.status < 500:
        return InDoubt(f"http_{reply.status}")
    try:
        error = _Errors.model_validate_json(reply.body).errors[0]
    except (ValidationError, IndexError):
        # Klaviyo explains every refusal, so this one comes from something in front of it.
        return Unavailable(f"http_{reply.status}")
    if "/profile/" in str((error.source or {}).get("pointer")):
        return Declined("invalid_address", error.detail)
    return Declined(KEY_FAULTS.get(reply.status, REJECTED), error.detail)


_ADVICE = {
    "key_refused": (
        "Klaviyo does not accept this key. Make a private API key under Settings › API keys in "
        "Klaviyo, and enter it here."
    ),
    "missing_scope": (
        "The key may not do this. Make one with full access to Events, and read access to "
        "Profiles, Metrics and Flows."
    ),
    REJECTED: "Klaviyo rejected a request.",
    RATE_LIMITED: "Klaviyo asks for a slower pace. Try again in a minute.",
}


def explain(failure: Failure) -> str:
    advice = _ADVICE.get(failure.reason, f"Klaviyo cannot be reached ({failure.reason}).")
    return f"{advice} It said: “{failure.detail}”" if failure.detail else advice
