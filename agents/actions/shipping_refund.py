"""Gives back what was paid for an order's shipping."""

from agents.actions.base import register
from agents.actions.discretionary import DiscretionaryAction
from agents.controls.models import Purpose
from orders.returns import requests
from orders.returns.facts import Facts


@register
class ShippingRefund(requests.ShippingRefund, DiscretionaryAction):
    noun = "a shipping refund"
    position = 7
    budget = Purpose.REFUNDS

    title = "Shipping refund of {amount}, order {order}"
    description = "{amount} back for the shipping of order {order}"
    button = "Refund the shipping"
    about = "This gives back what was paid for the shipping, with its tax, once for an order."

    @classmethod
    def applies_to(cls, facts: Facts) -> bool:
        is_left = facts.left_minor and not facts.earlier["shipping_refund"]
        return bool(is_left and facts.units.shipping_minor)
