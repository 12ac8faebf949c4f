"""The read and propose tools for a caller that brings its own model, and so has no run."""

from agents.harness.admission import Tool, observe
from agents.harness.types import Authority, Effect, Observation, ToolCall
from agents.safety.services import note_refused_call
from agents.tools.base import make_tool, tools_of
from agents.tools.campaigns import CampaignTools
from agents.tools.knowledge import KnowledgeTools
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store


def all_tools(actor: Actor) -> list[Tool]:
    return [*tools_of(CampaignTools(actor)), make_tool(KnowledgeTools(None).search_knowledge)]


def allowed_effects(actor: Actor) -> frozenset[Effect]:
    return frozenset(Effect if actor.has(Role.OPERATOR) else [Effect.READ])


def call_tool(actor: Actor, name: str, arguments: str) -> Observation:
    """Admits and runs one call in the current scope, just as a run would. `arguments` is JSON."""
    tools = {tool.spec.name: tool for tool in all_tools(actor)}
    stores = frozenset(Store.objects.values_list("code", flat=True))
    authority = Authority(stores, allowed_effects(actor))
    seen = observe(ToolCall("call", name, arguments), tools, authority, ())
    is_read = name in tools and tools[name].spec.effect is Effect.READ
    # The audit log is permanent, so a malformed read stays out of it.
    if seen.error and not (is_read and seen.error == "invalid_arguments"):
        note_refused_call(actor=actor, tool=name if name in tools else "", code=seen.error)
    return seen
