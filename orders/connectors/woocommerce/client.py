"""Calls WooCommerce's REST API, version 3. It never repeats a write."""

import html
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any
from urllib.parse import quote, urlencode

from django.utils import timezone
from django.utils.html import strip_tags
from django.views.decorators.debug import sensitive_variables

from orders.connectors.failures import Declined, Failure, InDoubt, Unavailable, network_failures
from orders.connectors.models import Connection
from orders.connectors.upkeep import pause_connection
from orders.connectors.woocommerce.failures import Rejected, ServerError
from orders.connectors.woocommerce.signing import authorization
from tenants.base import outbound

API_PATH = "/wp-json/wc/v3/"
MOST_PER_PAGE = 100
# The shop keeps this many decimals. Unless asked for them, it rounds to those that it displays.
DECIMALS = 6
KEYS = ("consumer_key", "consumer_secret")
# The smallest thing that a key must be able to read.
CURRENCY_PATH = "data/currencies/current"

Resource = dict[str, Any]


class Client:
    """Paths are under /wp-json/wc/v3/. A read fails as `Unavailable` or `Declined`, and a write
    can also fail as `InDoubt`."""

    def __init__(
        self, connection: Connection, *, keep_alive: Callable[[], None] = lambda: None
    ) -> None:
        self.connection, self.store = connection, connection.store
        self.url: str = connection.settings["url"]
        self._keep_alive = keep_alive
        # These two are updated by each reply.
        self.shop_time: datetime = timezone.now()
        self.total = 0  # how many items the last list has, on all of its pages

    def get(self, path: str, **query: object) -> Any:
        try:
            return self._call("GET", path, query)
        except InDoubt as doubt:
            raise Unavailable(doubt.reason, doubt.detail) from None
        except Rejected as rejected:
            if rejected.status == 401:
                pause_connection(self.connection, "credentials_refused")
                raise Unavailable("credentials_refused", rejected.detail) from None
            if rejected.status == 403:
                raise Declined("key_lacks_rights", rejected.detail) from None
            raise

    def get_all(self, path: str, **query: object) -> Iterator[Resource]:
        """Every item of a short list. A list that changes meanwhile can skip an item."""
        for page in count(1):
            items = self.get(path, **query, per_page=MOST_PER_PAGE, page=page)
            is_last = not items or page * MOST_PER_PAGE >= self.total
            yield from items
            if is_last:
                return

    def post(self, path: str, body: Resource) -> Any:
        return self._write("POST", path, {}, body)

    def put(self, path: str, body: Resource) -> Any:
        return self._write("PUT", path, {}, body)

    def delete(self, path: str, **query: object) -> Any:
        return self._write("DELETE", path, query, None)

    def _write(
        self, method: str, path: str, query: Mapping[str, object], body: Resource | None
    ) -> Any:
        try:
            return self._call(method, path, query, body)
        except Rejected as rejected:
            if rejected.status != 401:
                raise
        # A revoked key and one that may only read get the same code. Only a read tells them apart.
        self.get(CURRENCY_PATH)
        raise Declined("key_read_only")

    @sensitive_variables()
    def _call(
        self, method: str, path: str, query: Mapping[str, object], body: Resource | None = None
    ) -> Any:
        url = f"{self.url}{API_PATH}{path}{query_string(query)}"
        keys = [self.connection.secrets().get(name, "") for name in KEYS]
        credentials = authorization(method, url, *keys)
        reply = self.send(method, url, credentials, body)
        content = reply.json()
        if reply.status in (200, 201) and isinstance(content, dict | list):
            with suppress(KeyError, ValueError):
                self.total = int(reply.headers["x-wp-total"])
            return content
        # A plugin's error may quote the request.
        for secret in filter(None, (*keys, credentials.removeprefix("Basic "))):
            reply = replace(reply, body=reply.body.replace(secret.encode(), b"[hidden]"))
        raise _failure(reply)

    @sensitive_variables()
    def send(
        self, method: str, url: str, credentials: str = "", body: Resource | None = None
    ) -> outbound.Reply:
        """One request, whose reply is left for the caller to judge."""
        headers = {"Accept": "application/json", "Cache-Control": "no-cache"}
        if credentials:
            headers["Authorization"] = credentials
        if body is not None:
            headers["Content-Type"] = "application/json"
        self._keep_alive()
        with network_failures():
            data = None if body is None else json.dumps(body).encode()
            reply = outbound.request(method, url, body=data, headers=headers)
        self.shop_time = timezone.now()
        with suppress(KeyError, ValueError):
            self.shop_time = parsedate_to_datetime(reply.headers["date"]).astimezone(UTC)
        return reply


def query_string(query: Mapping[str, object]) -> str:
    """Leaves out None, and joins a list with commas."""
    cells = {name: _cell(value) for name, value in query.items() if value is not None}
    return f"?{urlencode(cells, quote_via=quote)}" if cells else ""


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def error_code(reply: outbound.Reply) -> str:
    """Blank unless the reply is an error of WordPress's own."""
    content = reply.json()
    is_error = reply.status >= 400 and isinstance(content, dict) and "message" in content
    return str(content.get("code") or "") if is_error else ""


def _failure(reply: outbound.Reply) -> Failure:
    """Only WordPress can say that a write did not happen. A firewall may block just the reply."""
    if reply.status == 429:
        return Unavailable("throttled", retry_in=reply.retry_after or 60)
    if code := error_code(reply):
        words = html.unescape(strip_tags(str(reply.json()["message"])[:2000]))
        if code == "rest_no_route":
            return Unavailable("woocommerce_missing")
        if reply.status < 500:
            return Rejected(reply.status, code, words)
        return ServerError(code, words)
    if 300 <= reply.status < 400:
        return InDoubt("redirected", reply.headers.get("location", "").split("/wp-json")[0][:200])
    if reply.status < 300 and reply.body.rstrip().endswith((b"}", b"]")):
        return InDoubt("garbled_reply")
    if reply.status == 404:
        return InDoubt("shop_not_found")
    is_page = reply.status < 500 or reply.status == 503
    return InDoubt("firewall_page" if is_page else "shop_error", f"HTTP {reply.status}")
