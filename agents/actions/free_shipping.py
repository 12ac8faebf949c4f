"""A single-use code for free shipping."""

from decimal import Decimal
from typing import Literal

from agents.actions.allowances import DiscountWithAllowance
from agents.actions.base import register
from tenants.base.money import format_money


@register
class FreeShipping(DiscountWithAllowance):
    kind: Literal["free_shipping"]

    noun = "free shipping"
    position = 3

    def describe_discount(self, currency: str) -> str:
        return "free shipping"

    def describe_cap(self, currency: str) -> str:
        return f" (for shipping rates of up to {format_money(self.allowance_minor, currency)})"

    def discount_columns(self, currency: str) -> dict[str, Decimal | int | str]:
        return {"free_shipping": "yes"}
