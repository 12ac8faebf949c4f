"""The bodies of webhooks. docs/connectors.md describes them for those who write a receiver."""

from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from orders.connectors.instructions import CODE_KINDS, VOID_CODE, Instruction, Item
from orders.connectors.mail import SEND_MAIL
from orders.sales.models import Customer
from tenants.accounts.models import Store

TEST, LOOK_UP = "connection.test", "delivery.lookup"
MAIL = "mail.send"  # the one event of the mail role
# The event for each kind of action that a webhook can carry.
EVENTS = {
    "issue_coupon": "coupon.issue",
    "percent_coupon": "coupon.issue_percent",
    "free_shipping": "coupon.issue_free_shipping",
    VOID_CODE: "coupon.void",
    "apply_tag": "tag.apply",
    "refund": "order.refund",
    "partial_refund": "order.refund_amount",
    "shipping_refund": "order.refund_shipping",
    "exchange": "order.exchange",
    "cancellation": "order.cancel",
}
CODE_EVENTS = tuple(EVENTS[kind] for kind in CODE_KINDS)


class EventType(NamedTuple):
    """News that a connection in the events role can ask for. It asks the receiver for nothing."""

    label: str
    # Whether the write-stop holds it, because its receiver may pass it on to a shopper.
    is_a_write: bool = True


PROPOSAL_WAITING, EXECUTION_FINISHED = "proposal.waiting", "execution.finished"
RESULT_READY, SYNC_FAILED = "result.ready", "sync.failed"
SUPPORT_REPLIED, SUPPORT_STATUS_CHANGED = "support.replied", "support.status_changed"
EVENT_TYPES = {
    PROPOSAL_WAITING: EventType("A proposal waits for approval", is_a_write=False),
    EXECUTION_FINISHED: EventType("Approved work has finished", is_a_write=False),
    RESULT_READY: EventType("A campaign's result is ready", is_a_write=False),
    SYNC_FAILED: EventType("A shop or mail tool cannot be read", is_a_write=False),
    SUPPORT_REPLIED: EventType("A reply or an outcome to pass on to a customer"),
    SUPPORT_STATUS_CHANGED: EventType("A ticket's conversation is open, waiting or done"),
}
# After a 503 these are tried again. Any other event may have taken effect, and is unknown.
CHEAP_TO_REPEAT = frozenset(
    (*CODE_EVENTS, *EVENT_TYPES, EVENTS[VOID_CODE], "tag.apply", TEST, LOOK_UP)
)


def event_data(
    store: Store, instruction: Instruction, item: Item, customer: Customer | None
) -> dict[str, Any]:
    values = {name: value for name, value in vars(instruction).items() if name != "kind"}
    if instruction.kind == SEND_MAIL:
        values = vars(instruction.mails[item.receipt_id])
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
