"""Turns what a shopper asks for into one proposal, unless it repeats one or could mean another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.utils import timezone

from agents.actions.terms import PolicyNote
from agents.proposals.models import Proposal
from agents.proposals.returns import (
    judge,
    propose_return,
    reason_it_cannot_go_ahead,
    undecided_on_the_same_units,
)
from agents.support.actions import FURTHER_UNIT_UNCLEAR, SENDER_NOT_VERIFIED
from agents.support.briefing import Briefing, ListedOrder
from agents.support.models import SupportMessage
from agents.support.queries import RECENT, as_written, live_proposals
from agents.support.replies import WHICH_ITEM, HandOver, Reply, which_item
from orders.returns.facts import Facts
from orders.returns.findings import Weight
from orders.returns.mentions import could_be_either, orders_in
from orders.returns.policy import decide
from orders.returns.queries import policy_date, settings_of
from orders.returns.repeats import Earlier, is_a_plain_yes, is_vague_repeat
from orders.returns.requests import Cancellation, Exchange, Refund, ReturnRequest
from orders.returns.units import Unit
from orders.sales.models import Order
from tenants.accounts.actors import Actor
from tenants.base.refusals import Conflict

_UNPROVEN = PolicyNote(
    code=SENDER_NOT_VERIFIED,
    detail="This was asked for by mail, and nothing shows that the customer sent it.",
)


@dataclass
class ShoppersRequest:
    order: Order
    facts: Facts
    request: ReturnRequest
    briefing: Briefing
    history: Sequence[SupportMessage]
    is_vouched: bool

    def propose(self, actor: Actor) -> Proposal | Reply | HandOver:
        undecided = undecided_on_the_same_units(self.order, self.request)
        waiting = [each for each in undecided if each.status == "pending"]
        request = self.request
        same = next((each for each in waiting if _goal(each.request) == _goal(request)), None)
        if same and not (self.is_vouched and same.messages):
            return same
        if any(not (self.is_vouched and each.messages) for each in waiting):
            # Only a shopper who is proven may change a request, and only one of their own.
            raise Conflict("already_requested", "Another request for these items is waiting.")
        if same and any(doubt.code == SENDER_NOT_VERIFIED for doubt in same.parsed_terms.doubts):
            same = None  # The shopper's own words take the place of those that anyone could write.
        if same and not reason_it_cannot_go_ahead(same):
            if not self._is_taken_back(same):
                return same
            request = same.request
        elif not (same or self._has_confirmed or self.facts.claimed.keys() & request.unit_names):
            self._require_a_further_piece()
            if rivals := self._rivals():
                picked: Sequence[Unit | None] = self._units
                return which_item([*((self.order, unit) for unit in picked or [None]), *rivals])
        doubts = [] if self.is_vouched else [_UNPROVEN]
        return propose_return(
            actor=actor, order=self.order, request=request, messages=self._words, doubts=doubts
        )

    @cached_property
    def _live(self) -> list[Proposal]:
        return live_proposals(self.order.customer)

    @cached_property
    def _units(self) -> list[Unit]:
        return list(filter(None, map(self.facts.units.find, self.request.unit_names)))

    @cached_property
    def _words(self) -> list[str]:
        """Leaves out words that were already accepted as evidence, so they cannot be used twice."""
        spent = {str(p.pk) for p in self._live if p.decision and "defect_quote" in p.action}
        words: list[str] = []
        for past in self.history:
            is_spent = any(action["proposal"] in spent for action in past.answered_with)
            words = [] if is_spent else [*words, as_written(past)]
        return [*words, self.briefing.message]

    @property
    def _has_confirmed(self) -> bool:
        codes = [action["code"] for past in self.history[-1:] for action in past.answered_with]
        return FURTHER_UNIT_UNCLEAR in codes and is_a_plain_yes(self.briefing.message)

    def _is_taken_back(self, proposal: Proposal) -> bool:
        """The policy must not approve on evidence that the customer has since cast doubt on."""
        terms = proposal.parsed_terms
        if terms.doubts or "defect_quote" not in proposal.action:
            return False
        return bool(judge(self.order, proposal.request, self._words, terms.asked_on)[1].findings)

    def _require_a_further_piece(self) -> None:
        since, number = timezone.now() - RECENT, self.order.number
        for unit in self._units:
            earlier = {
                piece.unit: Earlier(past.order_number, past.message)
                for past in self._live
                if past.action["kind"] != "cancellation"
                and (past.order_number == number or past.created_at > since)
                for piece in past.parsed_terms.units
                if piece.unit not in self.request.unit_names
                and (piece.sku or piece.item) == (unit.line.sku or unit.label)
            }
            if is_vague_repeat(self.briefing.message, unit, number, list(earlier.values())):
                raise Conflict(
                    FURTHER_UNIT_UNCLEAR,
                    f"We already have your request for one {unit.label}. "
                    f"Do you mean a further piece, {unit.name}, as well?",
                )

    def _rivals(self) -> list[tuple[Order, Unit | None]]:
        """What else the shopper's words fit just as well. A model's guess must not move money."""
        if last_question(self.history) == WHICH_ITEM or self.facts.is_cancelled_by_us:
            return []
        written = [self.briefing.message, *map(as_written, reversed(self.history))]
        named = (orders_in(text, self.briefing.own_numbers).own for text in written)
        is_named = self.order.number in next(filter(None, named), ())
        orders = [each for each in self.briefing.orders if each.order == self.order or not is_named]
        if isinstance(self.request, Cancellation):
            others = (each for each in orders if each.order != self.order)
            return [(each.order, None) for each in others if _is_possible(each, None)]
        picked = {(self.order, unit.goods) for unit in self._units}
        return [
            (each.order, other)
            for each in orders
            for other in each.units
            if (each.order, other.goods) not in picked
            and any(could_be_either(self.briefing.message, unit, other) for unit in self._units)
            and _is_possible(each, other)
        ]


def last_question(history: Sequence[SupportMessage]) -> str:
    """The code of the run that answered the last message says what we asked, if anything."""
    return history[-1].run.code if history and history[-1].run else ""


def _goal(request: ReturnRequest) -> tuple[str, set[tuple[str, str]]]:
    if isinstance(request, Exchange):
        return request.kind, {(new.unit, new.sku) for new in request.replacements}
    return request.kind, {(name, "") for name in request.unit_names}


def _is_possible(listed: ListedOrder, unit: Unit | None) -> bool:
    """Whether the unit could come back, or without a unit, whether the order could be cancelled."""
    number, store = listed.order.number, listed.order.store
    request: ReturnRequest = Cancellation(kind="cancellation", order=number)
    if unit:
        request = Refund(kind="refund", order=number, units=[unit.name])
    settings = replace(settings_of(store), refund_sale_items=True)
    verdict = decide(request, listed.facts, settings, policy_date(store))
    return not verdict.of_weight(Weight.BAR, Weight.RULE)
