"""The base class for kinds of action that give each recipient a single-use discount code."""

from abc import abstractmethod
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated

from django import forms
from pydantic import AfterValidator, Field

from agents.actions.base import CampaignAction, FormFields
from agents.controls.models import Policy
from orders.connectors.instructions import Instruction
from tenants.base.money import MAX_MINOR, format_money
from tenants.base.refusals import Refusal
from tenants.web.forms import MoneyField

_USUAL_DAYS, MOST_DAYS = 30, 3650
_USUAL_PREFIX = "CF"
# A code holds 32 characters, of which 12 are random. A space or a comma would split it in two in
# an order's list of codes.
_PREFIX = r"^([A-Za-z0-9][A-Za-z0-9_-]{0,19})?$"


def valid_days_field(initial: int) -> forms.IntegerField:
    return forms.IntegerField(
        label="Valid for (days)", initial=initial, min_value=1, max_value=MOST_DAYS
    )


class DiscountCode(CampaignAction):
    valid_days: Annotated[int, Field(ge=1, le=MOST_DAYS)] = _USUAL_DAYS
    minimum_minor: Annotated[int, Field(ge=0, le=MAX_MINOR)] = 0
    code_prefix: Annotated[
        str,
        Field(pattern=_PREFIX, exclude_if=lambda prefix: not prefix),
        AfterValidator(str.upper),
    ] = ""

    cost_note = "If every coupon is used."

    @abstractmethod
    def describe_discount(self, currency: str) -> str:
        """For example, "5.00 USD off"."""

    @abstractmethod
    def discount_columns(self, currency: str) -> dict[str, Decimal | int | str]:
        """The columns that state the discount, in the download of codes for the shop."""

    def describe_cap(self, currency: str) -> str:
        """What a shopper must know if the shop holds the discount to its allowance."""
        return ""

    def estimate_note(self, currency: str) -> str:
        """What an approver must know if the shop does not. It is empty if the cost is certain."""
        return ""

    def wording(self, currency: str, *, capped: bool = False) -> str:
        """The offer as a shopper reads it, such as "10% off on orders of 50.00 USD or more"."""
        minimum = f" on orders of {format_money(self.minimum_minor, currency)} or more"
        return (
            self.describe_discount(currency)
            + (minimum if self.minimum_minor else "")
            + (self.describe_cap(currency) if capped else "")
        )

    def describe(self, currency: str) -> str:
        prefix = f", with a code that starts with {self.code_prefix}" if self.code_prefix else ""
        return (
            f"a single-use coupon for {self.wording(currency)}, "
            f"valid for {self.valid_days} days{prefix}"
        )

    @property
    def code_start(self) -> str:
        """What comes before the random part of each code."""
        return self.code_prefix or _USUAL_PREFIX

    def check_limits(self, policy: Policy, currency: str) -> None:
        largest = policy.largest_coupon_minor.get(currency, 0)
        if self.cost_each_minor > largest:
            raise Refusal(
                "amount_over_limit",
                f"The policy allows coupons of up to {format_money(largest, currency)}. "
                "Lower the amount, or ask an owner to raise the limit.",
            )

    @classmethod
    def form_fields(cls, currency: str, policy: Policy) -> FormFields:
        return {
            "minimum_minor": MoneyField(currency, label="Smallest order", initial=0),
            "valid_days": valid_days_field(_USUAL_DAYS),
            "code_prefix": forms.RegexField(
                _PREFIX,
                label="Codes start with",
                required=False,
                strip=True,
                help_text=f"Blank means {_USUAL_PREFIX}. Twelve random characters follow.",
                error_messages={
                    "invalid": "Use up to 20 letters, digits and hyphens, and start with a letter "
                    "or a digit."
                },
            ),
        }

    @property
    def window_days(self) -> int:
        return self.valid_days + 1

    def expires_on(self, first_day: date) -> date:
        """The last day on which a code is valid, in the store's time zone."""
        return first_day + timedelta(self.valid_days)

    def instruction(self, currency: str, first_day: date) -> Instruction:
        return Instruction(
            **self.model_dump(exclude={"valid_days", "code_prefix"}),
            expires_on=self.expires_on(first_day),
            currency=currency,
            usage_limit=1,
        )
