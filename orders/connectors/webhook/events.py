"""The bodies of webhooks. docs/connectors.md describes them for those who write a receiver."""

from dataclasses import asdict
from typing import Any

from orders.connectors.instructions import (
    ApplyTag,
    Cancellation,
    Exchange,
    Instruction,
    IssueCoupon,
    Item,
    Refund,
)
from orders.sales.models import Customer
from tenants.accounts.models import Store

TEST, LOOK_UP = "connection.test", "delivery.lookup"
EVENTS = {
    ApplyTag.kind: "tag.apply",
    IssueCoupon.kind: "coupon.issue",
    Refund.kind: "order.refund",
    Exchange.kind: "order.exchange",
    Cancellation.kind: "order.cancel",
}
COSTLY_TO_REPEAT = frozenset(EVENTS[each.kind] for each in (Refund, Exchange, Cancellation))


def event_data(
    store: Store, instruction: Instruction, item: Item, customer: Customer | None
) -> dict[str, Any]:
    coupon = {"code": item.code, "currency": store.currency, "usage_limit": 1}
    return {
        "id": item.key,
        "receipt": str(item.receipt_id),
        "store": store.code,
        "customer": customer and _customer(customer),
        **asdict(instruction),
        **(coupon if isinstance(instruction, IssueCoupon) else {}),
    }


def _customer(customer: Customer) -> dict[str, str | None]:
    return {
        "id": str(customer.pk),
        "ref": customer.ref,
        "email": customer.email or None,
        "phone": customer.phone or None,
        "name": customer.name or None,
    }
