"""Defines the model, prompt and tools that a playbook and the analyst are given."""

from agents.harness.admission import Tool
from agents.harness.scripts import Script
from agents.harness.types import Model, Note
from agents.memory.queries import notes_for
from agents.runs.driving import Assignment
from agents.runs.models import Run
from agents.runs.playbooks import CAMPAIGN, PLAYBOOKS, next_send
from agents.runs.prompting import Prompt
from agents.tools.base import tool_names, tools_of
from agents.tools.campaigns import CampaignTools, ScheduleTools
from agents.tools.endings import EndingTools
from agents.tools.knowledge import KnowledgeTools, require_evidence
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store

ANALYST = "analyst"
ANALYST_TOOLS = tool_names(CampaignTools, KnowledgeTools, EndingTools)


def for_playbook(run: Run) -> Assignment:
    if run.playbook == CAMPAIGN:
        return Assignment(Script(next_send(**run.inputs).respond), _send_tools)
    return Assignment(Script(PLAYBOOKS[run.playbook](**run.inputs).respond), _tools)


def for_analyst(model: Model, prompt: Prompt, store: Store, user_id: int | None) -> Assignment:
    notes = notes_for(store=store, user_id=user_id)
    valued = tuple(Note(note.text, 1 - rank / len(notes)) for rank, note in enumerate(notes))
    return Assignment(model, _tools, prompt, valued, checks=(require_evidence,))


def _send_tools(run: Run, actor: Actor) -> list[Tool]:
    return [*tools_of(ScheduleTools(actor)), *tools_of(EndingTools(actor, run.store))]


def _tools(run: Run, actor: Actor) -> list[Tool]:
    kits = CampaignTools(actor), KnowledgeTools(run.store), EndingTools(actor, run.store)
    return [tool for kit in kits for tool in tools_of(kit)]
