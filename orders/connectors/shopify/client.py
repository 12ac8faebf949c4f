"""Calls the Admin GraphQL API. It repeats a mutation only when Shopify says that it did not run."""

import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from orders.connectors.failures import Declined, Failure, InDoubt, Unavailable, network_failures
from orders.connectors.models import Connection
from orders.connectors.shopify import tokens
from orders.connectors.shopify.form import origin_of
from orders.connectors.shopify.pacing import bucket_of
from tenants.base import outbound

API_VERSION = "2026-10"
_THROTTLED_TRIES = 5
_LONGEST_WAIT = 20.0
_LEAST_WAIT = 0.2
# A missing scope and withheld customer data have the same code, and differ only in their words.
_ABOUT_PROTECTED_DATA = re.compile(r"not approved to|protected.customer.data", re.IGNORECASE)

Node = dict[str, Any]


class Client:
    def __init__(
        self,
        connection: Connection,
        *,
        spare_points: float = 0,
        keep_alive: Callable[[], None] = lambda: None,
    ) -> None:
        """The client leaves `spare_points` of Shopify's rate limit for more urgent work."""
        self.connection, self.store = connection, connection.store
        self.keep_alive, self._spare_points = keep_alive, spare_points
        self._bucket = bucket_of(connection.pk)
        # These two are updated by each reply.
        self.shop_time: datetime = timezone.now()
        self.version = API_VERSION

    def query(self, document: str, **variables: Any) -> Node:
        try:
            return self._call(document, variables)
        except InDoubt as doubt:
            raise Unavailable(doubt.reason, doubt.detail) from None

    def mutate(self, document: str, **variables: Any) -> Node:
        """Runs a mutation and returns its payload. The caller must check its `userErrors`."""
        (payload,) = self._call(document, variables).values()
        if not isinstance(payload, dict):
            raise InDoubt("shop_error")
        return payload

    def all_nodes(
        self, page: Any, document: str, path: tuple[str | int, ...], **variables: Any
    ) -> list[Node]:
        """Returns the nodes of a first page and of all later ones, found at `path`."""
        nodes = list(page["nodes"])
        while page["pageInfo"]["hasNextPage"]:
            page = self.query(document, after=page["pageInfo"]["endCursor"], **variables)
            for name in path:
                if not (page := page[name]):
                    raise Unavailable("shop_error", "A record was deleted while it was read")
            nodes += page["nodes"]
        return nodes

    def _call(self, document: str, variables: Node) -> Node:
        kind, operation = re.findall(r"(query|mutation) (\w+)", document)[0]
        body = json.dumps({"query": document, "variables": variables}).encode()
        at_least = 0.0
        for _ in range(_THROTTLED_TRIES):
            self._wait(max(at_least, self._bucket.wait_for(operation, self._spare_points)))
            reply = self._authorised_post(body)
            content = reply.json()
            self._bucket.learn(operation, content)
            if reply.status != 429 and not _is_throttled(content):
                return _data(reply.status, content, is_mutation=kind == "mutation")
            at_least = max(_LEAST_WAIT, reply.retry_after)
        raise Unavailable("throttled", retry_in=at_least)

    def _wait(self, seconds: float) -> None:
        if seconds > 0 and seconds > min(_LONGEST_WAIT, outbound.seconds_left()):
            raise Unavailable("throttled", retry_in=seconds)
        self.keep_alive()
        time.sleep(seconds)

    def _authorised_post(self, body: bytes) -> outbound.Reply:
        for renew in (False, True):
            reply = self._post(body, renew=renew)
            if reply.status != 401:
                return reply
        raise tokens.credentials_refused(self.connection)

    @sensitive_variables()
    def _post(self, body: bytes, *, renew: bool) -> outbound.Reply:
        token = tokens.access_token(self.connection, renew=renew)
        self.keep_alive()
        origin = origin_of(self.connection.settings["shop"])
        with network_failures():
            reply = outbound.request(
                "POST",
                f"{origin}/admin/api/{API_VERSION}/graphql.json",
                body=body,
                headers={"Content-Type": "application/json", "X-Shopify-Access-Token": token},
            )
        self.version = reply.headers.get("x-shopify-api-version", API_VERSION)
        self.shop_time = timezone.now()
        with suppress(KeyError, ValueError):
            self.shop_time = parsedate_to_datetime(reply.headers["date"]).astimezone(UTC)
        return reply


def user_errors(errors: list[Node]) -> str:
    return " ".join(error["message"] for error in errors)


def quoted(term: str) -> str:
    """Quotes a value for Shopify's search syntax."""
    return '"' + re.sub(r'(["\\])', r"\\\1", term) + '"'


def _data(status: int, content: Any, *, is_mutation: bool) -> Node:
    if status in (403, *tokens.SHOP_UNAVAILABLE) or 300 <= status < 400:
        raise Unavailable("shop_unavailable", f"HTTP {status}")
    if 400 <= status < 500 and status != 408:
        raise Declined("request_rejected", f"HTTP {status}")
    if status != 200 or not isinstance(content, dict):
        raise InDoubt("shop_error", f"HTTP {status}")
    if content.get("errors"):
        raise _failure(content, is_mutation)
    if not content.get("data") or not isinstance(content["data"], dict):
        raise InDoubt("shop_error")
    return content["data"]


def _failure(content: Node, is_mutation: bool) -> Failure:
    errors, codes = _errors(content), _codes(content)
    words = " ".join(dict.fromkeys(str(error.get("message", "")) for error in errors))
    if "MAX_COST_EXCEEDED" in codes:
        return Declined("query_too_costly", words)
    if codes == {"ACCESS_DENIED"}:
        # If the denied field is inside the mutation's payload, the mutation itself has run.
        has_run = any(len(error.get("path") or ()) > 1 for error in errors)
        reason = "protected_data" if _ABOUT_PROTECTED_DATA.search(words) else "missing_scope"
        return (InDoubt if has_run and is_mutation else Declined)(reason, words)
    if errors and "data" not in content and all("locations" in error for error in errors):
        return Declined("request_rejected", words)  # It failed validation, before it could run.
    return InDoubt("shop_error", words)


def _errors(content: Any) -> list[Node]:
    errors = content.get("errors") if isinstance(content, dict) else None
    return [e for e in errors if isinstance(e, dict)] if isinstance(errors, list) else []


def _codes(content: Any) -> set[str]:
    return {str((error.get("extensions") or {}).get("code")) for error in _errors(content)}


def _is_throttled(content: Any) -> bool:
    return _codes(content) == {"THROTTLED"} and not content.get("data")
