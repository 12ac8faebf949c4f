"""The base class for kinds of action that give each recipient a single-use discount code."""

from abc import abstractmethod
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated

from django import forms
from pydantic import Field

from agents.actions.base import CampaignAction, FormFields
from agents.controls.models import Policy
from orders.connectors.instructions import Instruction
from tenants.base.money import MAX_MINOR, format_money
from tenants.web.forms import MoneyField

_USUAL_DAYS, _MOST_DAYS = 30, 3650


class DiscountCode(CampaignAction):
    valid_days: Annotated[int, Field(ge=1, le=_MOST_DAYS)] = _USUAL_DAYS
    minimum_minor: Annotated[int, Field(ge=0, le=MAX_MINOR)] = 0

    cost_note = "If every coupon is used."

    @abstractmethod
    def describe_discount(self, currency: str) -> str:
        """For example, "5.00 USD off"."""

    @abstractmethod
    def discount_columns(self, currency: str) -> dict[str, Decimal | int | str]:
        """The columns that state the discount, in the download of codes for the shop."""

    def describe(self, currency: str) -> str:
        minimum = f" on orders of {format_money(self.minimum_minor, currency)} or more"
        return (
            f"a single-use coupon for {self.describe_discount(currency)}"
            f"{minimum if self.minimum_minor else ''}, valid for {self.valid_days} days"
        )

    @classmethod
    def form_fields(cls, currency: str, policy: Policy) -> FormFields:
        return {
            "minimum_minor": MoneyField(currency, label="Smallest order", initial=0),
            "valid_days": forms.IntegerField(
                label="Valid for (days)", initial=_USUAL_DAYS, min_value=1, max_value=_MOST_DAYS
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
            **self.model_dump(exclude={"valid_days"}),
            expires_on=self.expires_on(first_day),
            currency=currency,
            usage_limit=1,
        )
