"""Gives back an amount that an approver chooses. The customer keeps the goods."""

from agents.actions.base import FormFields, register
from agents.actions.discretionary import DiscretionaryAction, amount_field
from agents.controls.models import Purpose
from orders.returns import requests
from orders.returns.facts import Facts
from tenants.accounts.models import Store


@register
class PartialRefund(requests.PartialRefund, DiscretionaryAction):
    noun = "a partial refund"
    position = 6
    budget = Purpose.REFUNDS

    title = "Partial refund of {amount}, order {order}"
    description = "a partial refund of {amount} on order {order}"
    button = "Refund an amount"
    about = "A partial refund is for no item, and is at most what is left of the order's payment."

    @classmethod
    def applies_to(cls, facts: Facts) -> bool:
        return facts.left_minor > 0

    @classmethod
    def form_fields(cls, store: Store, facts: Facts) -> FormFields:
        amount = amount_field(facts, facts.left_minor)
        return {"amount_minor": amount, **super().form_fields(store, facts)}
