"""Gives back what was paid for some units of an order."""

from collections.abc import Mapping
from typing import Any, Self

from django import forms

from agents.actions.base import FormFields, OrderAction, register
from agents.controls.models import Purpose
from orders.returns import requests
from orders.returns.facts import Facts
from orders.returns.units import Unit
from tenants.accounts.models import Store


@register
class Refund(requests.Refund, OrderAction):
    noun = "a refund"
    position = 3
    budget = Purpose.REFUNDS
    needs_consent = False
    policy_may_approve = True

    title = "Refund of {amount}, order {order}"
    description = "a refund of {amount} on order {order}"
    button = "Refund items"
    about = "A refund is what was paid for each item, with its tax and without shipping."

    @classmethod
    def form_fields(cls, store: Store, facts: Facts) -> FormFields:
        units = facts.open_units(requests.MOST_UNITS)
        fields: FormFields = {
            "units": forms.MultipleChoiceField(
                label="Items",
                choices=[(unit.name, _label(unit, facts)) for unit in units],
                widget=forms.CheckboxSelectMultiple,
            )
        }
        if any(unit.line.on_sale for unit in units):
            fields["defect_quote"] = forms.CharField(
                label="The customer's sentence about a defect",
                max_length=500,
                required=False,
                help_text="Word for word. A sale item is refunded only for a defect.",
            )
        return fields

    @classmethod
    def from_form(cls, order: str, cleaned: Mapping[str, Any]) -> Self:
        return cls(
            kind="refund",
            order=order,
            units=list(dict.fromkeys(cleaned["units"])),
            defect_quote=cleaned.get("defect_quote") or None,
        )


def _label(unit: Unit, facts: Facts) -> str:
    sale = ", a sale item" * unit.line.on_sale
    about = "about " if facts.units.why_estimated([unit]) else ""
    return f"{unit.label} ({unit.name}): {about}{facts.money(unit.paid_minor)}{sale}"
