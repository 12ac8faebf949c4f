"""Defines the model, prompt and tools that a playbook and the analyst are given."""

from functools import partial

from agents.campaigns.models import Campaign
from agents.campaigns.sending import prepare_send
from agents.harness.admission import Tool
from agents.harness.figures import mentions_in
from agents.harness.scripts import Script
from agents.harness.types import Model, Note
from agents.memory.queries import notes_for
from agents.runs.briefing import (
    campaign_choices,
    documents_matching,
    facts_about,
    metric_named_in,
    simplified,
)
from agents.runs.driving import Assignment
from agents.runs.evidence import evidence_of
from agents.runs.models import Run
from agents.runs.playbooks import CAMPAIGN, PLAYBOOKS, next_send
from agents.runs.prompting import Prompt
from agents.tools.base import Choices, tool_names, tools_of
from agents.tools.campaigns import ScheduleTools
from agents.tools.catalogue import SHOP_TOOLS, shop_tools
from agents.tools.endings import EndingTools
from agents.tools.grounding import require_evidence
from agents.tools.knowledge import KnowledgeTools
from agents.tools.mistakes import Task
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store

ANALYST = "analyst"
ANALYST_TOOLS = [*SHOP_TOOLS, *tool_names(KnowledgeTools, EndingTools)]


def for_playbook(run: Run) -> Assignment:
    if run.playbook == CAMPAIGN:
        return Assignment(Script(next_send(**run.inputs).respond), _send_tools)
    return Assignment(Script(PLAYBOOKS[run.playbook](**run.inputs).respond), _tools)


def for_analyst(
    model: Model, prompt: Prompt, store: Store, user_id: int | None, task: str
) -> Assignment:
    notes = notes_for(store=store, user_id=user_id)
    valued = tuple(Note(note.text, 1 - rank / len(notes)) for rank, note in enumerate(notes))
    facts = (*facts_about(store), *(metric_named_in(task) or documents_matching(store, task)))
    return Assignment(
        model, _analysts_tools, prompt, valued, facts=facts, checks=(require_evidence,)
    )


def _send_tools(run: Run, actor: Actor) -> list[Tool]:
    # The tool runs under the audit lock, where working out a forecast would hold up every writer.
    if campaign := Campaign.objects.filter(pk=run.inputs["campaign"]).first():
        prepare_send(campaign)
    return [*tools_of(ScheduleTools(actor)), *tools_of(EndingTools(actor, run.store))]


def _tools(run: Run, actor: Actor, choices: Choices | None = None) -> list[Tool]:
    def is_known(figure: str) -> bool:
        return all(map(evidence_of(run).supports, mentions_in(figure)))

    own = KnowledgeTools(run.store), EndingTools(actor, run.store)
    return [*shop_tools(actor, is_known, choices), *(t for kit in own for t in tools_of(kit))]


def _analysts_tools(run: Run, actor: Actor) -> list[Tool]:
    """The tool whose schema lists the store's campaigns comes last, so the rest can be cached."""
    tools = _tools(run, actor, campaign_choices(run.store))
    tools.sort(key=lambda tool: "campaign" in tool.spec.schema["properties"])
    task = Task(run.task, run.store, partial(evidence_of, run))
    return [task.checked(simplified(tool, run.task)) for tool in tools]
