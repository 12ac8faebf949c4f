"""What the returns policy answers, and the findings that several kinds of request share."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from orders.returns.facts import Facts
from orders.returns.units import Unit
from orders.sales.rules import Status


class Weight(Enum):
    BAR = "bar"  # nobody can allow it
    RULE = "rule"  # an approver can make an exception
    DOUBT = "doubt"  # allowed, but only by a person


@dataclass(frozen=True)
class Finding:
    weight: Weight
    code: str
    detail: str


@dataclass(frozen=True)
class Verdict:
    findings: tuple[Finding, ...]
    units: tuple[Unit, ...] = ()
    amount_minor: int = 0
    price_difference_minor: int | None = None
    estimate_minor: int | None = None  # This is set if a refund's amount is not certain.

    def of_weight(self, *weights: Weight) -> list[Finding]:
        return [found for weight in weights for found in self.findings if found.weight == weight]


def unexplained_refunds(facts: Facts) -> Iterator[Finding]:
    amount, content = facts.refunded.unexplained_minor, facts.content
    if amount or (content.status == Status.PARTIALLY_REFUNDED and not content.refunded_minor):
        yield doubt(
            "unexplained_refund",
            f"The shop's data shows a refund{f' of {facts.money(amount)}' if amount else ''} "
            "on this order, but not for which item. It may have been for this one.",
        )


def earlier_compensation(facts: Facts) -> Iterator[Finding]:
    """Money that was given for no unit may have been for the very complaint that is made now."""
    given = [
        f"{facts.money(facts.earlier[kind])} {how}"
        for kind, how in (("partial_refund", "back"), ("goodwill_coupon", "as a coupon"))
        if facts.earlier[kind]
    ]
    if given:
        yield doubt(
            "compensated_before",
            f"The customer has already had {' and '.join(given)} on this order. "
            "It may have been for the same thing.",
        )


def exceeds_paid(facts: Facts) -> Finding:
    return bar(
        "exceeds_paid",
        f"Of the {facts.money(facts.content.total_minor)} paid for order {facts.number}, "
        f"{facts.money(facts.left_minor)} is left after earlier refunds.",
    )


def bar(code: str, detail: str) -> Finding:
    return Finding(Weight.BAR, code, detail)


def rule(code: str, detail: str) -> Finding:
    return Finding(Weight.RULE, code, detail)


def doubt(code: str, detail: str) -> Finding:
    return Finding(Weight.DOUBT, code, detail)
