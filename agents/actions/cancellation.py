"""Cancels a whole order, and gives back all that was paid, shipping included."""

from agents.actions.base import OrderAction, register
from agents.controls.models import Purpose
from orders.returns import requests
from orders.returns.facts import Facts


@register
class Cancellation(requests.Cancellation, OrderAction):
    noun = "a cancellation"
    position = 5
    budget = Purpose.REFUNDS
    needs_consent = False
    policy_may_approve = True

    title = "Cancellation, order {order}"
    description = "order {order} cancelled, and {amount} back"
    button = "Cancel the order"
    about = "This cancels the whole order, and gives back all that was paid."

    @classmethod
    def applies_to(cls, facts: Facts) -> bool:
        return not facts.claimed
