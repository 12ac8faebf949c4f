"""A single-use code for a fixed amount off."""

from decimal import Decimal
from typing import Annotated, Literal

from django.core.validators import MinValueValidator
from pydantic import Field

from agents.actions.base import FormFields, register
from agents.actions.codes import DiscountCode
from agents.controls.models import Policy
from tenants.base.money import DIGITS, format_money, to_decimal
from tenants.web.forms import MoneyField


@register
class IssueCoupon(DiscountCode):
    kind: Literal["issue_coupon"]
    amount_minor: Annotated[int, Field(gt=0)]

    noun = "a coupon"
    position = 1

    @property
    def cost_each_minor(self) -> int:
        return self.amount_minor

    def title(self, currency: str) -> str:
        return f"{format_money(self.amount_minor, currency)} coupon"

    def describe_discount(self, currency: str) -> str:
        return f"{format_money(self.amount_minor, currency)} off"

    def discount_columns(self, currency: str) -> dict[str, Decimal | int | str]:
        return {"amount": to_decimal(self.amount_minor, currency)}

    @classmethod
    def form_fields(cls, currency: str, policy: Policy) -> FormFields:
        above_zero = MinValueValidator(to_decimal(1, currency), "A coupon must be worth something.")
        amount = MoneyField(
            currency,
            label="Amount off",
            initial=5 * 10 ** DIGITS[currency],
            validators=[above_zero],
        )
        return {"amount_minor": amount, **super().form_fields(currency, policy)}
