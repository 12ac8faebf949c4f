"""The things that can be proposed."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from orders.returns.requests import ReturnRequest
from tenants.base.money import MAX_MINOR, format_money
from tenants.base.shapes import Name, Shape


class IssueCoupon(Shape):
    kind: Literal["issue_coupon"]
    amount_minor: Annotated[int, Field(gt=0)]
    valid_days: Annotated[int, Field(ge=1, le=3650)] = 30
    minimum_minor: Annotated[int, Field(ge=0, le=MAX_MINOR)] = 0

    @property
    def cost_each_minor(self) -> int:
        return self.amount_minor

    @property
    def window_days(self) -> int:
        """Its effect is measured from the day of issue to the last valid day."""
        return self.valid_days + 1

    def describe(self, currency: str) -> str:
        minimum = f" on orders of {format_money(self.minimum_minor, currency)} or more"
        return (
            f"a single-use coupon for {format_money(self.amount_minor, currency)} off"
            f"{minimum if self.minimum_minor else ''}, valid for {self.valid_days} days"
        )


class ApplyTag(Shape):
    kind: Literal["apply_tag"]
    tag: Name

    @property
    def cost_each_minor(self) -> int:
        return 0

    @property
    def window_days(self) -> int:
        """As for a coupon of the usual length."""
        return 31

    def describe(self, currency: str) -> str:
        return f"the tag “{self.tag}”"


Action = Annotated[IssueCoupon | ApplyTag, Field(discriminator="kind")]
ReturnAction = Annotated[ReturnRequest, Field(discriminator="kind")]
HoldoutPercent = Annotated[int, Field(ge=0, le=90)]

_ACTION: TypeAdapter[Action] = TypeAdapter(Action)
_REQUEST: TypeAdapter[ReturnRequest] = TypeAdapter(ReturnAction)


def stored_action(stored: dict[str, Any]) -> Action:
    return _ACTION.validate_python(stored)


def stored_request(stored: dict[str, Any]) -> ReturnRequest:
    return _REQUEST.validate_python(stored)
