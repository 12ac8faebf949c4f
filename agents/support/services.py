"""One message of a support conversation: the model reads it, and our code decides."""

import logging

from django.db import transaction

from agents.harness.limits import Limits
from agents.harness.types import Ending, Exchange, Model
from agents.harness.verifier import WITHHELD
from agents.proposals.lookup import find_customer
from agents.proposals.models import Proposal
from agents.providers.registry import configured_model
from agents.runs.driving import Assignment
from agents.runs.models import Run
from agents.runs.prompting import Prompt, load_prompt
from agents.runs.services import LONGEST_TASK, run_here
from agents.support.auto_approval import decide_if_allowed
from agents.support.models import SupportMessage
from agents.support.queries import recent_messages
from agents.support.tools import SupportTools
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.base.refusals import Refusal, invalid

logger = logging.getLogger(__name__)

_ANSWERED = (Ending.COMPLETED, Ending.NEEDS_CLARIFICATION, Ending.ABSTAINED)
# The model did answer, but with words that a customer must not be given.
_WITHHELD = (*WITHHELD, "model_refused")
_ASK_AGAIN = (
    "I am sorry, I could not work that out, and nothing has been changed. "
    "Which order and item do you mean, and what would you like done?"
)


class ModelFailed(Refusal):
    status = 502


def answer_message(
    *,
    actor: Actor,
    store: Store,
    customer: str,
    message: str,
    model: Model | None = None,
    prompt: Prompt | None = None,
    limits: Limits | None = None,
) -> SupportMessage:
    """`customer` is an id or an e-mail address that the caller vouches for.

    Call outside any transaction. What it returns is not always stored.
    """
    actor.require(Role.OPERATOR)
    customer, message = _checked("customer", customer, 255), _checked("message", message)
    model = model or configured_model()
    record = find_customer(store, customer)
    history = recent_messages(record)
    tools = SupportTools(store, record, message, history)
    run = run_here(
        actor=actor,
        store=store,
        task=message,
        limits=limits,
        assignment=Assignment(
            model,
            lambda run, agent: tools.acting_as(agent),
            prompt or load_prompt("support"),
            earlier=tuple(Exchange(past.text, past.reply) for past in history),
        ),
    )

    if record:  # This lets an erasure find the run, even if it gives no reply.
        Run.objects.filter(pk=run.pk).update(inputs={"customer": record.pk})

    outcome = tools.outcome
    action = decide_if_allowed(outcome) if isinstance(outcome, Proposal) else outcome
    answered = SupportMessage(
        store=store,
        customer=record,
        text=message,
        reply=action.reply if action else _models_reply(run),
        actions=[action.as_json()] if action else [],
        run=run,
    )
    if record:
        _remember(answered)
    return answered


def _checked(name: str, text: str, longest: int = LONGEST_TASK) -> str:
    is_storable = "\0" not in text and text.encode(errors="replace").decode() == text
    if not (is_storable and 0 < len(text.strip()) <= longest):
        raise invalid(f"Give the {name} as 1 to {longest:,} characters of text.")
    return text.strip()


def _models_reply(run: Run) -> str:
    if run.status in _ANSWERED:
        return run.answer
    if run.code in _WITHHELD:
        return _ASK_AGAIN
    raise ModelFailed(run.code or run.status, f"{run.answer} No order was changed.")


def _remember(answered: SupportMessage) -> None:
    try:
        with transaction.atomic():
            answered.save()
    except Exception:
        # Money may have moved by now, so the caller must get the receipt whatever happens here.
        logger.exception("The message of run %s was not added to the history", answered.run_id)
