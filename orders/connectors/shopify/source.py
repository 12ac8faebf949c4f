from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import ClassVar

from orders.connectors.failures import Declined, Failure
from orders.connectors.models import Connection
from orders.connectors.shopify import deletions, webhooks
from orders.connectors.shopify.client import Client
from orders.connectors.shopify.failures import explain
from orders.connectors.shopify.feeds import FEEDS
from orders.connectors.shopify.installation import NEEDED_TO_SYNC, read_installation
from orders.connectors.signatures import is_signed
from orders.connectors.source import CursorRejected, KnownOrder, Page, Source
from tenants.base.refusals import Refusal

# A sync leaves this much of Shopify's rate limit, so that a refund need not wait for it.
SPARE_POINTS = 200


class ShopifySource(Source):
    feeds: ClassVar = {feed.kind: feed.kind for feed in FEEDS}
    hidden_orders_warning = (
        "Shopify shows only 60 days of orders: the app lacks the scope read_all_orders."
    )
    sends_hints = True
    orders_a_look_up = 250

    def __init__(self, connection: Connection, keep_alive: Callable[[], None]) -> None:
        super().__init__(connection, keep_alive)
        self._client = Client(connection, spare_points=SPARE_POINTS, keep_alive=keep_alive)

    def start(self) -> None:
        with _failures_as_refusals():
            installation = read_installation(self._client)
            if missing := [scope for scope in NEEDED_TO_SYNC if scope not in installation.scopes]:
                raise Declined("missing_scope", ", ".join(missing))
        self.sees_all_orders = installation.sees_all_orders
        self._feeds = {feed.kind: feed(self._client) for feed in FEEDS}

    def page(self, feed: str, since: datetime | None, cursor: str | None) -> Page:
        with _failures_as_refusals():
            return self._feeds[feed].page(since, cursor)

    def look_up_orders(self, orders: Sequence[KnownOrder]) -> Mapping[KnownOrder, str]:
        with _failures_as_refusals():
            return deletions.look_up_orders(self._client, orders)

    def now(self) -> datetime:
        return self._client.shop_time

    @classmethod
    def hint_id(cls, connection: Connection, headers: Mapping[str, str], body: bytes) -> str | None:
        signature = headers.get("X-Shopify-Hmac-Sha256", "")
        if not is_signed(connection, "client_secret", body, signature):
            return None
        return headers.get("X-Shopify-Webhook-Id") or signature

    def subscribe(self, url: str) -> None:
        if self.connection.settings.get("webhooks"):
            with _failures_as_refusals():
                webhooks.subscribe(self._client, url)


@contextmanager
def _failures_as_refusals() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        # Shopify does not say which part of a request it rejects, so it may be the cursor.
        refusal = CursorRejected if failure.reason == "request_rejected" else Refusal
        raise refusal(failure.reason, explain(failure)) from None
