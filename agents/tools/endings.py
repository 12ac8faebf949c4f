"""The ways to end a run without an answer."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from agents.escalations.services import escalate
from agents.harness.types import Conclusion, Effect, Ending, FinalResult
from agents.tools.base import tool
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store
from tenants.base.schemas import Sentence, StrictSchema


class Question(StrictSchema):
    question: Annotated[Sentence, Field(min_length=1)]


class Reason(StrictSchema):
    reason: Annotated[Sentence, Field(min_length=1)]


@dataclass(frozen=True)
class EndingTools:
    actor: Actor
    store: Store

    @tool(Effect.READ)
    def ask_clarification(self, arguments: Question) -> Conclusion:
        """Ends the run with one question, when the request could mean different things."""
        return Conclusion(FinalResult(Ending.NEEDS_CLARIFICATION, arguments.question))

    @tool(Effect.READ)
    def abstain(self, arguments: Reason) -> Conclusion:
        """Ends the run without an answer, when the tools give no evidence for one."""
        return Conclusion(FinalResult(Ending.ABSTAINED, arguments.reason))

    @tool(Effect.PROPOSE)
    def escalate(self, arguments: Reason) -> Conclusion:
        """Ends the run, and asks a person to take over."""
        escalation = escalate(actor=self.actor, store=self.store, reason=arguments.reason)
        result = FinalResult(
            Ending.ABSTAINED, "This was passed to a person.", "escalated", by_model=False
        )
        return Conclusion(result, {"escalation": str(escalation.pk)})
