"""What the model may call in a conversation.

The customer is fixed, no tool approves, and no tool sends the model's words to anyone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from agents.actions.registry import parse_request
from agents.harness.admission import Tool
from agents.harness.grounds import Grounds
from agents.harness.types import Conclusion, Effect, Ending, FinalResult
from agents.harness.verifier import check_answer
from agents.knowledge.queries import documents_in_force
from agents.knowledge.search import Passage, search
from agents.proposals.lookup import LookupFailed, looking_up, read_facts
from agents.proposals.models import Proposal
from agents.support import replies
from agents.support.actions import (
    FOR_SHOPPERS,
    FURTHER_UNIT_UNCLEAR,
    SupportAction,
    refused,
)
from agents.support.briefing import Briefing
from agents.support.mistakes import (
    Mistake,
    order_meant,
    require_a_status_question,
    require_no_mistake,
)
from agents.support.models import SupportMessage
from agents.support.queries import live_proposals
from agents.support.replies import WHICH_ITEM, WHICH_VARIANT, HandOver, Reply
from agents.support.requests import ShoppersRequest, last_question
from agents.tools.base import tool, tools_of
from agents.tools.endings import Reason
from agents.tools.knowledge import Query
from orders.returns.requests import MOST_UNITS, Reference, Replacement
from tenants.accounts.actors import Actor
from tenants.audit.services import record_refusal
from tenants.base.refusals import Refusal
from tenants.base.schemas import Sentence, StrictSchema

# A run has this code when its answer is the model's own wording, for a person to review.
DRAFT = "draft"
_PASSED_ON = "This was passed to a person."
_USE_A_TOOL = "Your own words are never sent. Call the tool that fits, or else escalate."

Outcome = Proposal | SupportAction | Reply | HandOver


class Escalate(Reason):
    draft: Annotated[str, Field(max_length=4000, pattern=r"^[^\x00]*$")] | None = None


class Which(StrictSchema):
    about: Literal["item", "variant"]


class PassageNumber(StrictSchema):
    passage: int


class UnitName(StrictSchema):
    unit: Reference


class OrderId(StrictSchema):
    order: Reference


class UnitsToRefund(OrderId):
    units: Annotated[list[Reference], Field(min_length=1, max_length=MOST_UNITS)]
    defect_quote: Sentence | None = None


class UnitsToExchange(OrderId):
    replacements: Annotated[list[Replacement], Field(min_length=1, max_length=MOST_UNITS)]


@dataclass
class SupportTools:
    """The tools that list a shopper's ids come last, so that a provider can cache the others."""

    message: SupportMessage
    history: Sequence[SupportMessage]
    briefing: Briefing
    outcome: Outcome | None = None  # The tool that ends the run sets this.
    _found: list[Passage] = field(default_factory=list)
    _was_reminded: bool = False

    def acting_as(self, actor: Actor) -> list[Tool]:
        self.actor, store = actor, self.message.store
        has_policies = any(each.is_public for each in documents_in_force(store, store.today()))
        is_needed = {
            "search_policies": has_policies,
            "quote_policy": has_policies,
            "get_stock": not self.briefing.lists_every_variant,
        }
        tools = tools_of(self, self.briefing.choices())
        return [each for each in tools if is_needed.get(each.spec.name, True)]

    def as_draft(self, result: FinalResult, grounds: Grounds) -> FinalResult:
        """Marks the model's words as a draft. The first plain answer is handed back."""
        is_plain = result.ending is Ending.COMPLETED
        if not (checked := check_answer(result, grounds)).by_model:
            return replace(checked, advice=_USE_A_TOOL if is_plain else checked.advice)
        if is_plain and not self._was_reminded:
            self._was_reminded = True
            return replace(result, code=DRAFT, advice=_USE_A_TOOL)
        return replace(result, code=DRAFT)

    @tool(Effect.PROPOSE, summary="Asked for a person.")
    def escalate(self, arguments: Escalate) -> Conclusion:
        """Passes the message to a person. `draft` is a reply that they may send."""
        ended = self._end(HandOver("needs_a_person", arguments.reason))
        draft = (arguments.draft or "").strip()
        return Conclusion(FinalResult(Ending.ABSTAINED, draft)) if draft else ended

    @tool(Effect.READ, summary="Asked the customer to choose.")
    def ask_which(self, arguments: Which) -> Conclusion:
        """Asks the customer which item they mean, or which variant they want in exchange."""
        question = WHICH_ITEM if arguments.about == "item" else WHICH_VARIANT
        if last_question(self.history) == question:
            reason = f"The customer was asked which {arguments.about}, and it is still not clear."
            return self._end(HandOver("needs_a_person", reason))
        if question == WHICH_VARIANT:
            return self._end(replies.which_variant(self.briefing), question)
        choices = [(listed.order, unit) for listed, unit in self.briefing.candidates()]
        return self._end(replies.which_item(choices), question)

    @tool(Effect.READ, summary=lambda result: f"Found {len(result['passages'])} public passages.")
    def search_policies(self, arguments: Query) -> dict[str, Any]:
        """Finds passages in the shop's public policies."""
        store, first = self.message.store, len(self._found) + 1
        found = search(query=arguments.query, store=store, on=store.today(), only_public=True)
        self._found += found
        return {
            "passages": [
                {"passage": number, "heading": each.heading, "text": each.text}
                for number, each in enumerate(found, first)
            ]
        }

    @tool(Effect.READ, summary="Quoted a public document.")
    def quote_policy(self, arguments: PassageNumber) -> Conclusion:
        """Sends the customer the passage, from search_policies, that answers their question."""
        if not 0 < arguments.passage <= len(self._found):
            return _hand_back(Mistake("unknown_passage", "Give a number from search_policies."))
        return self._end(replies.quote(self._found[arguments.passage - 1]))

    @tool(Effect.READ, summary="Looked up an order's status.")
    def tell_order_status(self, arguments: OrderId) -> Conclusion:
        """Tells the customer an order's shipping, tracking and refunds."""

        def status() -> Outcome:
            customer = self.message.conversation.customer
            order = order_meant(customer, arguments.order, self.briefing)
            require_a_status_question(self.briefing, self.history)
            live = live_proposals(customer)
            return replies.order_status(order, read_facts(order), live, self.briefing.message)

        return self._on_an_order("order_status", status)

    @tool(Effect.PROPOSE)
    def propose_cancellation(self, arguments: OrderId) -> Conclusion:
        """Asks to cancel a whole order."""
        return self._request("cancellation", arguments, [])

    @tool(Effect.PROPOSE)
    def propose_refund(self, arguments: UnitsToRefund) -> Conclusion:
        """Asks to refund units of one order. Give `defect_quote` only if the customer says that
        the item is faulty: their whole sentence, word for word."""
        return self._request("refund", arguments, arguments.units)

    @tool(Effect.PROPOSE)
    def propose_exchange(self, arguments: UnitsToExchange) -> Conclusion:
        """Asks to exchange units of one order. `sku` is the variant that the customer wants."""
        return self._request("exchange", arguments, [new.unit for new in arguments.replacements])

    @tool(Effect.READ, summary="Listed a product's variants.")
    def get_stock(self, arguments: UnitName) -> dict[str, Any]:
        """Lists the SKUs that a unit can be exchanged for."""
        for unit in self.briefing.units:
            if unit.name == arguments.unit:
                variants = self.briefing.variants.get(unit.line.sku, ())
                return {"variants": {each.sku: each.variant for each in variants}}
        raise Refusal("unknown_unit", "Give a unit from the customer's orders.")

    def _request(self, kind: str, arguments: OrderId, units: Sequence[str]) -> Conclusion:
        def propose() -> Outcome:
            order = order_meant(self.message.conversation.customer, arguments.order, self.briefing)
            if len(set(units)) < len(units):
                raise Mistake("unit_named_twice", "Name each unit once.")
            request = parse_request({**arguments.model_dump(), "kind": kind, "order": order.number})
            facts = read_facts(order)
            require_no_mistake(order, facts, request, self.briefing)
            return ShoppersRequest(
                order, facts, request, self.briefing, self.history, self.message.is_vouched
            ).propose(self.actor)

        return self._on_an_order(kind, propose, WHICH_ITEM)

    def _on_an_order(self, kind: str, act: Callable[[], Outcome], question: str = "") -> Conclusion:
        try:
            if self.briefing.has_failed:
                raise LookupFailed
            with looking_up():
                return self._end(act(), question)
        except LookupFailed as failure:
            return self._end(HandOver(failure.code, failure.detail, kind))
        except Refusal as refusal:
            record_refusal(self.actor, f"tool {kind}", refusal, self.message.conversation.customer)
            if isinstance(refusal, Mistake):
                return _hand_back(refusal)
            if refusal.code in FOR_SHOPPERS:
                ended = self._end(refused(kind, refusal))
            else:
                ended = self._end(HandOver(refusal.code, refusal.detail, kind))
            return replace(ended, data={"refusal": refusal.code})

    def _end(self, outcome: Outcome, question: str = "") -> Conclusion:
        """`question` is the run's code if the outcome is a reply, which then asks something."""
        said_last = self.history[-1].reply if self.history else ""
        if isinstance(outcome, Reply) and outcome.text == said_last:
            outcome = HandOver("needs_a_person", "The customer has already had our answer to this.")
        self.outcome = outcome
        match outcome:
            case Proposal():
                result = FinalResult(Ending.COMPLETED, f"Proposed: {outcome}.", by_model=False)
                return Conclusion(result, {"proposal": str(outcome.pk)})
            case HandOver():
                result = FinalResult(Ending.ABSTAINED, _PASSED_ON, "escalated")
            case Reply():
                ending = Ending.NEEDS_CLARIFICATION if question else Ending.COMPLETED
                result = FinalResult(ending, outcome.text, question)
            case SupportAction():
                asks = outcome.code == FURTHER_UNIT_UNCLEAR
                ending = Ending.NEEDS_CLARIFICATION if asks else Ending.COMPLETED
                result = FinalResult(ending, outcome.reply)
        return Conclusion(replace(result, by_model=False))


def _hand_back(mistake: Mistake) -> Conclusion:
    """If the model does not correct it within the run's limits, a person gets the message."""
    answer = f"The model did not work out what is meant. {mistake.detail}"
    advice = f"{mistake.detail} Call again with what fits, or else escalate."
    result = FinalResult(Ending.ABSTAINED, answer, mistake.code, by_model=False, advice=advice)
    return Conclusion(result, {"refusal": mistake.code})
