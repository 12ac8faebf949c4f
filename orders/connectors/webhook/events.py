"""The bodies of webhooks. docs/connectors.md describes them for those who write a receiver."""

from typing import Any

from pydantic_core import to_jsonable_python

from orders.connectors.instructions import Instruction, Item
from orders.sales.models import Customer
from tenants.accounts.models import Store

TEST, LOOK_UP = "connection.test", "delivery.lookup"
# The event for each kind of action that a webhook can carry.
EVENTS = {
    "issue_coupon": "coupon.issue",
    "apply_tag": "tag.apply",
    "refund": "order.refund",
    "exchange": "order.exchange",
    "cancellation": "order.cancel",
}
# After a 503 these are tried again. Any other event may have taken effect, and is unknown.
CHEAP_TO_REPEAT = frozenset(("coupon.issue", "tag.apply", TEST, LOOK_UP))


def event_data(
    store: Store, instruction: Instruction, item: Item, customer: Customer | None
) -> dict[str, Any]:
    values = {name: value for name, value in vars(instruction).items() if name != "kind"}
    return {
        "id": item.key,
        "receipt": str(item.receipt_id),
        "store": store.code,
        "customer": customer and _customer(customer),
        **to_jsonable_python(values),
        **({"code": item.code} if item.code else {}),
    }


def _customer(customer: Customer) -> dict[str, str | None]:
    return {
        "id": str(customer.pk),
        "ref": customer.ref,
        "email": customer.email or None,
        "phone": customer.phone or None,
        "name": customer.name or None,
    }
