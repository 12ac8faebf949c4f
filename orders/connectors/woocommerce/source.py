import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import ClassVar

from orders.connectors.failures import Failure
from orders.connectors.models import Connection
from orders.connectors.signatures import is_signed
from orders.connectors.source import KnownOrder, Page, Record, Source
from orders.connectors.woocommerce import webhooks
from orders.connectors.woocommerce.client import Client
from orders.connectors.woocommerce.customers import Customers
from orders.connectors.woocommerce.failures import explain
from orders.connectors.woocommerce.orders import Orders
from orders.connectors.woocommerce.products import Products
from orders.connectors.woocommerce.shop_settings import require_same_currency
from tenants.base.refusals import Refusal


class WooCommerceSource(Source):
    # Customers come first, so that records from files have their ids before an order names one.
    feeds: ClassVar = {kind: kind for kind in ("customers", "products", "orders")}
    sends_hints = True

    def __init__(self, connection: Connection, keep_alive: Callable[[], None]) -> None:
        super().__init__(connection, keep_alive)
        client = self._client = Client(connection, keep_alive=keep_alive)
        self._orders = Orders(client)
        self._pages = {
            "customers": Customers(client).page,
            "products": Products(client).page,
            "orders": self._orders.page,
        }

    def start(self) -> None:
        with _failures_as_refusals():
            require_same_currency(self._client)

    def page(self, feed: str, since: datetime | None, cursor: str | None) -> Page:
        with _failures_as_refusals():
            return self._pages[feed](since, cursor)

    def look_up_orders(self, orders: Sequence[KnownOrder]) -> Mapping[KnownOrder, str]:
        with _failures_as_refusals():
            return self._orders.look_up(orders)

    def missed_changes(self) -> Sequence[Record]:
        with _failures_as_refusals():
            return self._orders.missed_changes()

    def now(self) -> datetime:
        return self._client.shop_time

    @classmethod
    def is_ping(cls, body: bytes) -> bool:
        return bool(re.fullmatch(rb"webhook_id=\d+", body))

    @classmethod
    def hint_id(cls, connection: Connection, headers: Mapping[str, str], body: bytes) -> str | None:
        signature = headers.get("X-WC-Webhook-Signature", "")
        if not is_signed(connection, webhooks.SECRET_NAME, body, signature):
            return None
        # A webhook's deliveries within one second share their id, whatever they are about.
        return f"{signature} {headers.get('X-WC-Webhook-Delivery-ID', '')}"

    def subscribe(self, url: str) -> None:
        is_wanted = self.connection.settings.get("webhooks")
        with _failures_as_refusals():
            (webhooks.subscribe if is_wanted else webhooks.unsubscribe)(self._client, url)


@contextmanager
def _failures_as_refusals() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise Refusal(failure.reason, explain(failure)) from None
