"""The base class for discounts whose cost is known only once an order has used them."""

from typing import Annotated

from django.core.validators import MinValueValidator
from pydantic import Field

from agents.actions.base import FormFields
from agents.actions.codes import DiscountCode
from agents.controls.models import Policy
from tenants.base.money import DIGITS, MAX_MINOR, format_money, to_decimal
from tenants.web.forms import MoneyField


class DiscountWithAllowance(DiscountCode):
    allowance_minor: Annotated[
        int, Field(gt=0, le=MAX_MINOR, description="What to reserve for each code.")
    ]

    cost_note = "If every code is used, and each costs its allowance."

    @property
    def cost_each_minor(self) -> int:
        return self.allowance_minor

    def estimate_note(self, currency: str) -> str:
        return (
            f"The allowance of {format_money(self.allowance_minor, currency)} for each code is an "
            "estimate, because the shop may not cap this discount. Each use is charged at its real "
            "cost. If that overruns the budget, further offers cannot be approved."
        )

    @classmethod
    def form_fields(cls, currency: str, policy: Policy) -> FormFields:
        allowance = MoneyField(
            currency,
            label="Allowance for each code",
            initial=10 * 10 ** DIGITS[currency],
            validators=[MinValueValidator(to_decimal(1, currency), "Allow more than nothing.")],
            help_text="What you expect one use to cost. It is reserved from the budget.",
        )
        return {"allowance_minor": allowance, **super().form_fields(currency, policy)}
