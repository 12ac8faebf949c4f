"""Finds one of our orders in the shop, and reads it and its refunds as they are now."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, timedelta
from decimal import Decimal

from orders.connectors.failures import Declined
from orders.connectors.instructions import Item, Unit
from orders.connectors.woocommerce.client import DECIMALS, Client, Resource
from orders.connectors.woocommerce.marks import has_meta_of, label_of
from orders.connectors.woocommerce.stored_orders import placings_of
from orders.connectors.woocommerce.values import plain
from orders.returns.models import Claim
from orders.sales.models import Order
from orders.sales.order_book import StoredOrder, find_orders
from orders.sales.rules import Line
from tenants.base.money import format_money, round_to_minor


@dataclass(frozen=True)
class ShopOrder:
    client: Client
    stored: StoredOrder
    state: Resource
    refunds: list[Resource]  # oldest first

    @classmethod
    def read(cls, client: Client, number: str) -> "ShopOrder":
        stored = next(iter(find_orders(client.store.pk, [number])), None)
        state = _find(client, stored) if stored else None
        if not (stored and state):
            raise Declined(
                "order_not_in_shop",
                "The shop has no order of this number, day and currency. It may be in the trash.",
            )
        refunds = client.get_all(f"orders/{state['id']}/refunds", dp=DECIMALS)
        return cls(client, stored, state, sorted(refunds, key=lambda refund: refund["id"]))

    @property
    def path(self) -> str:
        return f"orders/{self.state['id']}"

    @property
    def is_paid(self) -> bool:
        """The status does not tell: an order to be paid on delivery is `processing` too."""
        return bool(self.state["date_paid_gmt"])

    @property
    def left_minor(self) -> int:
        return self.minor(Decimal(self.state["total"]) - _sum(self.refunds))

    def minor(self, amount: Decimal) -> int:
        return round_to_minor(amount, self.stored.content.currency)

    def money(self, minor: int) -> str:
        return format_money(minor, self.stored.content.currency)

    def refund_of(self, item: Item) -> Resource | None:
        label = label_of(item.key)
        return next((r for r in self.refunds if r["reason"] == label or has_meta_of(item, r)), None)

    def gateway_can_refund(self) -> bool | None:
        """None if the order's gateway is no longer in the shop. An order with none cannot."""
        if not (method := self.state["payment_method"]):
            return False
        gateways = self.client.get("payment_gateways", _fields="id,method_supports")
        supports = {gateway["id"]: gateway["method_supports"] for gateway in gateways}.get(method)
        if supports is None:
            return None
        # PHP sends a list from which a plugin has removed an entry as an object.
        return "refunds" in (supports.values() if isinstance(supports, dict) else supports)

    def require_no_unseen_refund(self) -> None:
        """Declines if the shop has a refund that the approver cannot have seen.

        A refund of ours without a claim is one too: a person has ruled it out, or a backup has been
        restored. An import that showed the latest such refund also showed every refund before it.
        """
        claims = Claim.objects.filter(store=self.client.store, order_number=self.stored.number)
        counted = set(map(label_of, claims.values_list("key", flat=True)))
        latest = max((r["id"] for r in self.refunds if r["reason"] not in counted), default=0)
        until_then = _sum([refund for refund in self.refunds if refund["id"] <= latest])
        if self.minor(until_then) > self.stored.content.refunded_minor:
            raise Declined(
                "order_changed", "The shop has a refund that was not imported. Sync, and ask again."
            )

    def line_of(self, unit: Unit) -> Resource:
        """Finds the unit's line in the shop: by SKU or name, and then by position."""
        stored = self.stored.content.lines
        if own := next((line for line in stored if line.number == unit.line), None):
            twins = [line for line in stored if (line.sku, line.product) == (own.sku, own.product)]
            lines = [*self.state["line_items"], *self.state["fee_lines"]]
            found = [line for line in lines if _is_like(own, line)]
            if len(found) == len(twins):
                return dict(found[twins.index(own)])
        raise Declined("line_not_in_shop", f"The shop's order has no line like {unit.name}.")


def _find(client: Client, stored: StoredOrder) -> Resource | None:
    """The number is not enough, since a file may be another shop's."""
    for order in _candidates(client, stored):
        (placing,) = placings_of(client.store, [order])
        if placing.stored and placing.stored.id == stored.id:
            return order if order["currency"] == stored.content.currency else None
    return None


def _candidates(client: Client, stored: StoredOrder) -> Iterator[Resource]:
    """An order's number is its id, unless a plugin numbers the orders.

    The API cannot look such a number up, so the orders of that minute are listed, and then those
    of the days around it, since a file may give only the day, in another zone.
    """
    number = stored.number.removeprefix("#")
    if number.isascii() and number.isdigit():
        yield from client.get("orders", include=number, dp=DECIMALS)
    placed_at = Order.objects.get(pk=stored.id).placed_at.astimezone(UTC).replace(tzinfo=None)
    for margin in (timedelta(minutes=1), timedelta(hours=36)):
        times = {"after": placed_at - margin, "before": placed_at + margin}
        window = {name: at.isoformat(timespec="seconds") for name, at in times.items()}
        for order in client.get_all("orders", **window, dates_are_gmt=True, _fields="id,number"):
            if str(order["number"]).removeprefix("#") == number:
                yield client.get(f"orders/{order['id']}", dp=DECIMALS)


def _is_like(own: Line, line: Resource) -> bool:
    """A line loses its SKU when its product is deleted."""
    if own.sku and line.get("sku"):
        return bool(own.sku == line["sku"].strip())
    names = [plain(line.get(field)).strip() for field in ("name", "parent_name")]
    return own.product in filter(None, names)


def _sum(refunds: list[Resource]) -> Decimal:
    return sum((Decimal(refund["amount"]) for refund in refunds), Decimal(0))
