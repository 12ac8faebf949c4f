"""What can be asked for on an order. A customer's requests never carry a price."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from tenants.base.money import MAX_MINOR
from tenants.base.schemas import Sentence, StrictSchema

MOST_UNITS = 200

Reference = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=280, pattern=r"^[^\x00]*$"),
]


class _Request(StrictSchema):
    order: Reference

    @property
    def unit_names(self) -> Sequence[str]:
        return ()

    @model_validator(mode="after")
    def _each_unit_once(self) -> Self:
        if len(set(self.unit_names)) < len(self.unit_names):
            raise ValueError("a unit is named twice")
        return self


class Refund(_Request):
    kind: Literal["refund"]
    units: Annotated[list[Reference], Field(min_length=1, max_length=MOST_UNITS)]
    defect_quote: Sentence | None = None

    @property
    def unit_names(self) -> Sequence[str]:
        return self.units


class Replacement(StrictSchema):
    unit: Reference
    sku: Reference


class Exchange(_Request):
    kind: Literal["exchange"]
    replacements: Annotated[list[Replacement], Field(min_length=1, max_length=MOST_UNITS)]

    @property
    def unit_names(self) -> Sequence[str]:
        return [replacement.unit for replacement in self.replacements]


class Cancellation(_Request):
    kind: Literal["cancellation"]


class Discretionary(_Request):
    """Something that an approver chooses to give. It is for no unit, and has no window."""

    reason: Annotated[Sentence, StringConstraints(min_length=1)]


class PartialRefund(Discretionary):
    kind: Literal["partial_refund"]
    amount_minor: Annotated[int, Field(ge=1, le=MAX_MINOR)]


class ShippingRefund(Discretionary):
    kind: Literal["shipping_refund"]


class GoodwillCoupon(Discretionary):
    kind: Literal["goodwill_coupon"]
    amount_minor: Annotated[int, Field(ge=1, le=MAX_MINOR)]


ReturnRequest = Refund | Exchange | Cancellation | PartialRefund | ShippingRefund | GoodwillCoupon
