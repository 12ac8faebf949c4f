"""The priced terms of a refund, exchange or cancellation. The digest covers all of them."""

from datetime import date, datetime

from pydantic import BaseModel

from orders.connectors import instructions
from orders.returns.findings import Verdict, Weight
from orders.returns.requests import Exchange, ReturnRequest
from orders.returns.units import Unit


class UnitTerms(BaseModel):
    unit: str
    line: int
    sku: str
    item: str
    paid_minor: int
    replacement_sku: str = ""

    def for_connector(self) -> instructions.Unit:
        return instructions.Unit(self.unit, self.line, self.sku, self.paid_minor)


class PolicyNote(BaseModel):
    code: str
    detail: str


class Terms(BaseModel):
    units: list[UnitTerms]
    price_difference_minor: int | None  # For an exchange, this is the new prices less the old.
    rule: str
    doubts: list[PolicyNote]  # With any of these, only a person may approve.
    waived: list[PolicyNote]
    exception_reason: str
    order_imported_at: datetime | None
    asked_on: date  # The window is judged on this day, however long the approval takes.
    estimate_minor: int | None = None  # This is set if a refund's amount is not certain.
    replaces: str | None = None  # This is the proposal whose estimate an approver replaced.
    supersedes: list[str] = []  # These undecided proposals were for the same units.

    @property
    def is_estimate(self) -> bool:
        """Whether the amount is still our own estimate, and not one that a person entered."""
        return self.estimate_minor is not None and not self.replaces


def unit_terms(request: ReturnRequest, units: tuple[Unit, ...]) -> list[UnitTerms]:
    skus = {r.unit: r.sku for r in request.replacements} if isinstance(request, Exchange) else {}
    return [
        UnitTerms(
            unit=unit.name,
            line=unit.line.number,
            sku=unit.line.sku,
            item=unit.label,
            paid_minor=unit.paid_minor,
            replacement_sku=skus.get(unit.name, ""),
        )
        for unit in units
    ]


def notes(verdict: Verdict, weight: Weight) -> list[PolicyNote]:
    return [PolicyNote(code=found.code, detail=found.detail) for found in verdict.of_weight(weight)]
