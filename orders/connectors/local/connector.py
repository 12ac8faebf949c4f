"""For a store with no connection: tags and codes are recorded here, and no shop hears of them."""

from collections.abc import Mapping, Sequence

from orders.connectors.base import Connector, Handler
from orders.connectors.instructions import CODE_KINDS, REFUND_KINDS, Instruction, Item
from orders.connectors.outcomes import Done, Outcome, Refused
from orders.sales import offers

_DONE = Done()


def _add_coupons(
    connector: Connector, coupon: Instruction, items: Sequence[Item]
) -> Mapping[int, Outcome]:
    is_fixed = coupon.kind == "issue_coupon"
    taken = offers.add_coupons(
        connector.store,
        {item.code: item.customer_id for item in items if item.customer_id},
        kind=coupon.kind,
        amount_minor=coupon.amount_minor if is_fixed else coupon.allowance_minor,
        percent=getattr(coupon, "percent", None),
        minimum_minor=coupon.minimum_minor,
        expires_on=coupon.expires_on,
    )
    return {i.receipt_id: Refused("code_taken") if i.code in taken else _DONE for i in items}


def _add_tag(
    connector: Connector, instruction: Instruction, items: Sequence[Item]
) -> Mapping[int, Outcome]:
    customers = [item.customer_id for item in items if item.customer_id]
    offers.add_tag(connector.store, customers, instruction.tag)
    return {item.receipt_id: _DONE for item in items}


def _leave_to_staff(
    connector: Connector, instruction: Instruction, items: Sequence[Item]
) -> Mapping[int, Outcome]:
    """Approval has recorded a claim, which is then listed among the things to do in the shop."""
    return {item.receipt_id: _DONE for item in items}


class LocalConnector(Connector):
    kind = "local"
    label = "No connection"
    batch_size = 10_000
    simulated = True
    handlers = {
        **dict.fromkeys(CODE_KINDS, Handler(_add_coupons)),
        "apply_tag": Handler(_add_tag),
        **dict.fromkeys(REFUND_KINDS, Handler(_leave_to_staff)),
        "exchange": Handler(_leave_to_staff),
        "cancellation": Handler(_leave_to_staff),
    }
