"""The check that every shop's connector makes before it refunds an order's shipping."""

from orders.connectors.failures import Declined
from orders.connectors.instructions import Instruction
from tenants.base.money import format_money


def require_shipping_left(refund: Instruction, left_minor: int, rounding: int) -> None:
    """`left_minor` is the shop's own figure for the shipping that it has not refunded."""
    if left_minor <= 0:
        raise Declined("already_returned", "The shop has no shipping left to refund.")
    if refund.total_minor > left_minor + rounding:
        raise Declined(
            "amount_differs",
            f"The shop has {format_money(left_minor, refund.currency)} of shipping left to refund, "
            f"not {format_money(refund.total_minor, refund.currency)}. Nothing was paid. "
            "Make a partial refund of the shop's amount.",
        )
