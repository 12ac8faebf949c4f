"""Compares a model's call with the shopper's orders and words, before anyone is refused or paid."""

import re
from collections.abc import Iterator, Sequence

from agents.proposals.lookup import order_of
from agents.support.briefing import Briefing
from agents.support.models import SupportMessage
from orders.returns.evidence import words_of
from orders.returns.facts import Facts, Variant
from orders.returns.mentions import (
    key_of,
    names_another_variant,
    names_its_kind,
    names_one_piece,
    names_only_others,
)
from orders.returns.queries import variants_like
from orders.returns.requests import Exchange, ReturnRequest
from orders.returns.units import Unit
from orders.sales.models import Customer, Order
from tenants.base.refusals import Refusal

_MOST_NAMED = 30
# A message of so few words, such as "And O400?", goes on from the one before it.
_LONGEST_SEQUEL = 4
_ABOUT_PROGRESS = re.compile(
    r"\b(?:where|when|status|how long|yet|news|on (?:its|the) way|late|shipped|sent|delivered|"
    r"refunded|(?:arriv|becom|becam|delay|dispatch|happen|progress|receiv|track|updat|wait)\w*)\b",
    re.IGNORECASE,
)
_ASKS_FOR_A_CHANGE = re.compile(r"\b(?:instead|change|redirect|address)\b", re.IGNORECASE)


class Mistake(Refusal):
    """The model is at fault, and not the shopper. The detail tells it how to correct the call."""


def order_meant(customer: Customer | None, number: str, briefing: Briefing) -> Order:
    """The shopper is refused only for a number that they wrote themselves."""
    written, key = briefing.mentions, key_of(number)
    own = [each for each in briefing.own_numbers if key_of(each) == key]
    if not own and key in (written.unknown if written.own else written.numbers):
        return order_of(None, number)
    if written.unknown and not written.own:
        return order_of(None, number)
    if written.own and not set(own) & set(written.own):
        code = "wrong_order" if own else "unknown_order"
        raise Mistake(code, f"The customer names order {' and '.join(written.own)}.")
    if not own:
        listed = ", ".join(briefing.choices()["order"]) or "none"
        raise Mistake("unknown_order", f"The customer's orders are: {listed}.")
    return order_of(customer, number if number in own else own[0])


def require_a_status_question(briefing: Briefing, history: Sequence[SupportMessage]) -> None:
    """A status closes the thread, so a request that got one for an answer would be lost."""
    asked = briefing.message
    if history and len(asked.split()) <= _LONGEST_SEQUEL:
        asked += f" {history[-1].text}"
    if _ASKS_FOR_A_CHANGE.search(briefing.message) or not _ABOUT_PROGRESS.search(asked):
        raise Mistake("not_about_status", "The customer asks for more than a status.")


def require_no_mistake(
    order: Order, facts: Facts, request: ReturnRequest, briefing: Briefing
) -> None:
    units = [unit for name in request.unit_names if (unit := facts.units.find(name))]
    if len(units) < len(request.unit_names):
        names = "; ".join(f"{u.name} ({u.label})" for u in facts.units.first(_MOST_NAMED))
        raise Mistake("unknown_unit", f"The units of order {order.number} are: {names or 'none'}.")
    for mistake in _wrong_items(units, facts, briefing):
        raise mistake
    if isinstance(request, Exchange):
        for unit, new in zip(units, request.replacements, strict=True):
            for mistake in _wrong_variant(order, unit, new.sku, briefing.message):
                raise mistake


def _wrong_items(units: list[Unit], facts: Facts, briefing: Briefing) -> Iterator[Mistake]:
    for unit in units:
        if names_only_others(briefing.message, unit, briefing.units):
            meant = [
                f"{each.name} ({each.label})"
                for each in facts.units.first(_MOST_NAMED)
                if names_its_kind(briefing.message, each)
            ]
            other = " or ".join(meant) or "another item"
            yield Mistake("wrong_item", f"The customer writes of {other}, not of {unit.name}.")
        has_twin = any(other != unit and other.goods == unit.goods for other in units)
        if has_twin and names_one_piece(briefing.message, unit):
            yield Mistake("wrong_item", f"The customer writes of one {unit.label}. Name one unit.")


def _wrong_variant(order: Order, unit: Unit, sku: str, message: str) -> Iterator[Mistake]:
    family, its_family = (variants_like(order.store, each) for each in (unit.line.sku, sku))
    others = [each for each in family if each.sku != unit.line.sku]
    listed = "; ".join(f"{each.sku} ({each.variant})" for each in others[:_MOST_NAMED])
    advice = f"The other SKUs of {unit.label} are: {listed or 'none'}."
    chosen = next((each for each in its_family if each.sku == sku), None)
    owned = f"{unit.line.sku} {unit.line.variant}"
    if chosen is None:
        yield Mistake("unknown_sku", advice)
    elif sku == unit.line.sku:
        yield Mistake("same_variant", advice)
    elif family and chosen not in family:
        asked_for = set(words_of(f"{sku} {chosen.product}")) - set(words_of(unit.label))
        if asked_for.isdisjoint(words_of(message)):
            yield Mistake("different_product", advice)
    elif names_another_variant(message, _words(chosen), owned, map(_words, others)):
        yield Mistake("wrong_variant", f"The customer does not ask for {sku}. {advice}")


def _words(variant: Variant) -> str:
    return f"{variant.sku} {variant.variant}"
