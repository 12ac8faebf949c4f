"""What the model may call in a conversation. The customer is fixed, and no tool approves."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from django.utils import timezone
from pydantic import Field

from agents.actions.registry import parse_request
from agents.escalations.services import escalate
from agents.harness.admission import Tool
from agents.harness.types import Conclusion, Effect, Ending, FinalResult
from agents.proposals.lookup import LookupFailed, looking_up, order_of, read_facts
from agents.proposals.models import Proposal
from agents.proposals.returns import judge, propose_return, reason_it_cannot_go_ahead
from agents.support.actions import FURTHER_UNIT_UNCLEAR, SupportAction, escalated, refused
from agents.support.models import Conversation, SupportMessage
from agents.support.queries import RECENT, live_proposals
from agents.tools.base import tool, tools_of
from agents.tools.endings import EndingTools, Reason
from orders.returns.queries import policy_date, settings_of, variants_like
from orders.returns.repeats import Earlier, is_a_plain_yes, is_vague_repeat
from orders.returns.requests import MOST_UNITS, Reference, Replacement, ReturnRequest
from orders.sales.models import Customer, Order
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store
from tenants.audit.services import record_refusal
from tenants.base.refusals import Conflict, Refusal
from tenants.base.schemas import Sentence, StrictSchema

# These limits keep the list within a model's context. The orders share the limit on units.
_ORDERS_SHOWN, _UNITS_SHOWN = 15, 150

Result = dict[str, Any] | Conclusion


class Sku(StrictSchema):
    sku: Reference


class OrderId(StrictSchema):
    order: Reference


class UnitsToRefund(OrderId):
    units: Annotated[list[Reference], Field(min_length=1, max_length=MOST_UNITS)]
    defect_quote: Sentence | None = None


class UnitsToExchange(OrderId):
    replacements: Annotated[list[Replacement], Field(min_length=1, max_length=MOST_UNITS)]


@dataclass
class SupportTools:
    store: Store
    customer: Customer | None  # None for someone unknown, who has no orders
    message: str
    history: Sequence[SupportMessage]
    conversation: Conversation
    # Set by the tool that ends the run.
    outcome: Proposal | SupportAction | None = None

    def acting_as(self, actor: Actor) -> list[Tool]:
        self.actor = actor
        endings = tools_of(EndingTools(actor, self.store))
        return [*tools_of(self), *(each for each in endings if each.spec.effect is Effect.READ)]

    @tool(Effect.READ)
    def get_orders(self, arguments: StrictSchema) -> Result:
        """Lists this customer's newest orders, with the name and state of each unit."""
        return self._looking_up("escalation", self._orders)

    @tool(Effect.READ)
    def get_stock(self, arguments: Sku) -> Result:
        """Lists the variants of the product that has this SKU, and whether each is in stock."""
        if not (variants := variants_like(self.store, arguments.sku)):
            raise Refusal("unknown_sku", "The store has no such SKU. Use one from get_orders.")
        return {
            "product": variants[0].product,
            "variants": [
                {
                    "sku": each.sku,
                    "variant": each.variant,
                    "in_stock": None if each.available is None else each.available > 0,
                }
                for each in variants
            ],
        }

    @tool(Effect.PROPOSE)
    def propose_refund(self, arguments: UnitsToRefund) -> Result:
        """Asks to refund units of one order. `defect_quote` is the customer's own whole sentence
        that the item is faulty, word for word."""
        return self._request("refund", arguments, arguments.units)

    @tool(Effect.PROPOSE)
    def propose_exchange(self, arguments: UnitsToExchange) -> Result:
        """Asks to exchange units of one order, each for another variant of the same product."""
        return self._request("exchange", arguments, [new.unit for new in arguments.replacements])

    @tool(Effect.PROPOSE)
    def propose_cancellation(self, arguments: OrderId) -> Result:
        """Asks to cancel a whole order that has not shipped."""
        return self._request("cancellation", arguments, [])

    @tool(Effect.PROPOSE)
    def escalate(self, arguments: Reason) -> Result:
        """Ends the run, and asks a person to take over."""
        return self._hand_over("escalation", "needs_a_person", arguments.reason)

    def _orders(self) -> Result:
        orders = Order.objects.filter(customer=self.customer).select_related("store")
        orders = orders.order_by("-placed_at") if self.customer else orders.none()
        words = re.findall(r"[\w-]*\d[\w-]*", self.message)[:_ORDERS_SHOWN]
        named = orders.filter(number__in=[*words, *(f"#{word}" for word in words)])
        found = list(dict.fromkeys([*named, *orders[: _ORDERS_SHOWN + 1]]))
        shown = found[:_ORDERS_SHOWN]
        return {
            "today": str(policy_date(self.store)),
            "return_window_days": settings_of(self.store).window_days,
            "orders": [_describe(order, _UNITS_SHOWN // len(shown)) for order in shown],
            "has_older_orders": len(found) > len(shown),
        }

    def _request(self, kind: str, arguments: OrderId, units: Sequence[str]) -> Result:
        try:
            if len(set(units)) < len(units):
                raise Refusal("unit_named_twice", "Each item can be returned only once.")
            request = parse_request({"kind": kind, **arguments.model_dump()})
            return self._looking_up(kind, lambda: self._propose(request))
        except Refusal as refusal:
            record_refusal(self.actor, f"tool propose_{kind}", refusal, self.customer)
            action = self.outcome = refused(kind, refusal)
            is_question = refusal.code == FURTHER_UNIT_UNCLEAR
            ending = Ending.NEEDS_CLARIFICATION if is_question else Ending.COMPLETED
            return _end(ending, action.reply, refusal=refusal.code)

    def _propose(self, request: ReturnRequest) -> Conclusion:
        order, live = order_of(self.customer, request.order), live_proposals(self.customer)
        action = {**request.model_dump(exclude_none=True), "order": order.number}
        proposal = next((p for p in reversed(live) if _still_waits_for(p, action)), None)
        words = self._own_words(live)
        if proposal is None or _is_taken_back(proposal, order, words):
            self._require_a_further_piece(order, request, live)
            proposal = propose_return(
                actor=self.actor, order=order, request=request, messages=words
            )
        self.outcome = proposal
        return _end(Ending.COMPLETED, f"Proposed: {proposal}.", proposal=str(proposal.pk))

    def _own_words(self, live: Sequence[Proposal]) -> list[str]:
        """Leaves out words that were already accepted as evidence, so they cannot be used twice."""
        spent = {str(p.pk) for p in live if p.decision and "defect_quote" in p.action}
        words: list[str] = []
        for past in self.history:
            is_spent = any(action["proposal"] in spent for action in past.answered_with)
            words = [] if is_spent else [*words, past.text]
        return [*words, self.message]

    def _require_a_further_piece(
        self, order: Order, request: ReturnRequest, live: Sequence[Proposal]
    ) -> None:
        facts = read_facts(order)
        last_codes = [action["code"] for past in self.history[-1:] for action in past.answered_with]
        has_confirmed = FURTHER_UNIT_UNCLEAR in last_codes and is_a_plain_yes(self.message)
        if has_confirmed or facts.claimed.keys() & request.unit_names:
            return
        since = timezone.now() - RECENT
        for unit in filter(None, map(facts.units.find, request.unit_names)):
            earlier = {
                piece.unit: Earlier(past.order_number, past.message)
                for past in live
                if past.action["kind"] != "cancellation"
                and (past.order_number == order.number or past.created_at > since)
                for piece in past.parsed_terms.units
                if piece.unit not in request.unit_names
                and (piece.sku or piece.item) == (unit.line.sku or unit.label)
            }
            if is_vague_repeat(self.message, unit, order.number, list(earlier.values())):
                raise Conflict(
                    FURTHER_UNIT_UNCLEAR,
                    f"We already have your request for one {unit.label}. "
                    f"Do you mean a further piece, {unit.name}, as well?",
                )

    def _looking_up(self, kind: str, read: Callable[[], Result]) -> Result:
        try:
            with looking_up():
                return read()
        except LookupFailed as failure:
            return self._hand_over(kind, failure.code, failure.detail)

    def _hand_over(self, kind: str, code: str, reason: str) -> Conclusion:
        escalation = escalate(
            actor=self.actor,
            store=self.store,
            code=code,
            reason=reason,
            customer=self.customer,
            message=self.message,
            conversation_id=self.conversation.pk,
        )
        action = self.outcome = escalated(kind, code, str(escalation.pk))
        return _end(Ending.ABSTAINED, action.reply, escalation=str(escalation.pk))


def _end(ending: Ending, answer: str, **data: str) -> Conclusion:
    return Conclusion(FinalResult(ending, answer, by_model=False), data)


def _still_waits_for(proposal: Proposal, action: dict[str, Any]) -> bool:
    is_the_same = not proposal.decision and proposal.action == action and bool(proposal.messages)
    return is_the_same and not reason_it_cannot_go_ahead(proposal)


def _is_taken_back(proposal: Proposal, order: Order, words: Sequence[str]) -> bool:
    """The policy must not approve on evidence that the customer has since cast doubt on."""
    terms = proposal.parsed_terms
    if terms.doubts or "defect_quote" not in proposal.action:
        return False
    return bool(judge(order, proposal.request, words, terms.asked_on)[1].findings)


def _describe(order: Order, most_units: int) -> dict[str, Any]:
    facts = read_facts(order)
    units = [
        {
            "unit": unit.name,
            "item": unit.label,
            "sku": unit.line.sku,
            # An estimate is withheld, so that the model cannot promise it to the customer.
            "paid_minor": None if facts.units.why_estimated([unit]) else unit.paid_minor,
            **({"on_sale": True} if unit.line.on_sale else {}),
            **({"already_in": kind} if (kind := facts.claimed.get(unit.name)) else {}),
        }
        for unit in facts.units.first(most_units)
    ]
    status = "cancellation approved" if facts.is_cancelled_by_us else order.status
    return {
        "order": order.number,
        "placed_on": str(order.placed_on),
        "status": f"{order.left_out} in the shop" if facts.is_removed else status,
        "shipped": facts.has_shipped or (False if facts.source_has_shipping else None),
        "delivered_on": facts.delivered_on and str(facts.delivered_on),
        "currency": order.currency,
        "total_minor": order.total_minor,
        "units": units,
        **({"more_units": more} if (more := len(facts.units) - len(units)) else {}),
    }
