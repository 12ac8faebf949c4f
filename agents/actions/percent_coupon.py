"""A single-use code for a percentage off the goods."""

from decimal import Decimal
from typing import Annotated, Literal

from django import forms
from pydantic import Field

from agents.actions.allowances import DiscountWithAllowance
from agents.actions.base import FormFields, register
from agents.controls.models import Policy
from tenants.base.money import format_money
from tenants.base.refusals import Refusal


@register
class PercentCoupon(DiscountWithAllowance):
    kind: Literal["percent_coupon"]
    percent: Annotated[int, Field(ge=1, le=100)]

    noun = "a percentage coupon"
    position = 2

    def title(self, currency: str) -> str:
        return f"{self.percent}% coupon"

    def describe_discount(self, currency: str) -> str:
        return f"{self.percent}% off"

    def discount_columns(self, currency: str) -> dict[str, Decimal | int | str]:
        return {"percent": self.percent}

    def estimate_note(self, currency: str) -> str:
        note = super().estimate_note(currency)
        least = self.minimum_minor * self.percent // 100
        if least > self.allowance_minor:
            note += f" Even the smallest order would cost {format_money(least, currency)}."
        return note

    def check_limits(self, policy: Policy, currency: str) -> None:
        if self.percent > policy.largest_percent:
            raise Refusal(
                "percent_over_limit",
                f"The policy allows up to {policy.largest_percent}% off. "
                "Lower the percentage, or ask an owner to raise the limit.",
            )
        super().check_limits(policy, currency)

    @classmethod
    def form_fields(cls, currency: str, policy: Policy) -> FormFields:
        percent = forms.IntegerField(
            label="Per cent off",
            initial=min(10, policy.largest_percent) or None,
            min_value=1,
            max_value=100,
            help_text=f"The policy allows up to {policy.largest_percent}%.",
        )
        return {"percent": percent, **super().form_fields(currency, policy)}
