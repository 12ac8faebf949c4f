"""The tools that a run and an MCP client share, and how a caller with no run calls one."""

from collections.abc import Callable

from agents.harness.admission import Tool, observe
from agents.harness.types import Authority, Effect, Observation, ToolCall
from agents.safety.services import note_refused_call
from agents.tools.arithmetic import ArithmeticTools
from agents.tools.audiences import AudienceTools
from agents.tools.base import Choices, make_tool, tool_names, tools_of
from agents.tools.campaigns import CampaignTools
from agents.tools.figures import FigureTools
from agents.tools.knowledge import KnowledgeTools
from agents.tools.results import ResultTools
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store

SHOP_TOOLS = tool_names(FigureTools, AudienceTools, CampaignTools, ArithmeticTools, ResultTools)


def shop_tools(
    actor: Actor, is_known: Callable[[str], bool], choices: Choices | None = None
) -> list[Tool]:
    """`is_known` says whether `calculate` may use a figure."""
    kits = (
        FigureTools(),
        AudienceTools(actor),
        CampaignTools(actor),
        ArithmeticTools(is_known),
        ResultTools(),
    )
    return [tool for kit in kits for tool in tools_of(kit, choices)]


def all_tools(actor: Actor) -> list[Tool]:
    """Without a run there is no record of what was seen, so `calculate` takes any figure."""
    search = make_tool(KnowledgeTools(None).search_knowledge)
    return [*shop_tools(actor, lambda figure: True), search]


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
