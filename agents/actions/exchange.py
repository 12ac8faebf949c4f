"""Swaps some units of an order for other variants of the same products. No money moves."""

from collections.abc import Mapping
from typing import Any, Self

from django import forms

from agents.actions.base import FormFields, OrderAction, register
from agents.actions.terms import Terms
from agents.controls.models import Purpose
from orders.connectors.instructions import Instruction, Replacement
from orders.returns import requests
from orders.returns.facts import Facts
from orders.returns.queries import variants_like
from tenants.accounts.models import Store
from tenants.base.money import format_money

# The form has one field for each unit, named with this prefix.
_PREFIX = "piece_"


@register
class Exchange(requests.Exchange, OrderAction):
    noun = "an exchange"
    position = 4
    budget = Purpose.REFUNDS
    needs_consent = False
    policy_may_approve = True

    title = "Exchange, order {order}"
    description = "an exchange on order {order}"
    button = "Exchange items"
    about = "An exchange is for another variant of the same product. No money moves."

    @classmethod
    def price_note(cls, terms: Terms, currency: str) -> str:
        difference = terms.price_difference_minor
        if not difference:
            return "No money moves." + " The price is the same." * (difference == 0)
        amount = format_money(abs(difference), currency)
        way = "higher" if difference > 0 else "lower"
        return f"The new price is {amount} {way}, but no money moves."

    @classmethod
    def form_fields(cls, store: Store, facts: Facts) -> FormFields:
        units = facts.open_units(requests.MOST_UNITS)
        choices = {sku: _choices(store, sku) for sku in {unit.line.sku for unit in units}}
        return {
            _PREFIX + unit.name: forms.ChoiceField(
                label=f"{unit.label} ({unit.name})", choices=choices[unit.line.sku], required=False
            )
            for unit in units
        }

    @classmethod
    def from_form(cls, order: str, cleaned: Mapping[str, Any]) -> Self:
        replacements = [
            requests.Replacement(unit=field.removeprefix(_PREFIX), sku=sku)
            for field, sku in cleaned.items()
            if field.startswith(_PREFIX) and sku
        ]
        if not replacements:
            raise forms.ValidationError("Choose a replacement for at least one item.")
        return cls(kind="exchange", order=order, replacements=replacements)

    @classmethod
    def instruction(cls, order: str, terms: Terms, total_minor: int, currency: str) -> Instruction:
        """Its total is what was paid for the units that come back."""
        return Instruction(
            kind="exchange",
            order=order,
            replacements=tuple(
                Replacement(unit.for_connector(), unit.replacement_sku) for unit in terms.units
            ),
            total_minor=sum(unit.paid_minor for unit in terms.units),
            currency=currency,
        )


def _choices(store: Store, sku: str) -> list[tuple[str, str]]:
    choices = [("", "Keep it")]
    for other in variants_like(store, sku):
        stock = "stock unknown" if other.available is None else f"{other.available:,} in stock"
        choices.append((other.sku, f"{other.variant or other.product} ({other.sku}), {stock}"))
    return choices
