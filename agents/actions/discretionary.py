"""The base class for what an approver chooses to give on an order, with a reason."""

from collections.abc import Mapping
from typing import Any, Self

from django import forms
from django.core.validators import MinValueValidator

from agents.actions.base import FormFields, OrderAction
from agents.actions.terms import Terms
from orders.connectors.instructions import Instruction
from orders.returns.facts import Facts
from tenants.accounts.actors import Role
from tenants.accounts.models import Store
from tenants.base.money import to_decimal
from tenants.web.forms import MoneyField


class DiscretionaryAction(OrderAction):
    role = Role.APPROVER
    needs_consent = False

    @classmethod
    def form_fields(cls, store: Store, facts: Facts) -> FormFields:
        help_text = "For your colleagues and the record. The customer does not see it."
        return {"reason": forms.CharField(max_length=500, help_text=help_text)}

    @classmethod
    def from_form(cls, order: str, cleaned: Mapping[str, Any]) -> Self:
        return cls.model_validate({"kind": cls.kind_name(), "order": order, **cleaned})

    @classmethod
    def instruction(cls, order: str, terms: Terms, total_minor: int, currency: str) -> Instruction:
        return Instruction(
            kind=cls.kind_name(), order=order, total_minor=total_minor, currency=currency
        )


def amount_field(facts: Facts, most_minor: int) -> MoneyField:
    currency = facts.content.currency
    return MoneyField(
        currency,
        label="Amount",
        help_text=f"{facts.money(most_minor)} is left of what was paid.",
        validators=[MinValueValidator(to_decimal(1, currency), "Enter an amount above zero.")],
    )
