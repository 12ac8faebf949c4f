from agents.execution.handlers.base import ActionHandler
from agents.execution.handlers.campaigns import CampaignHandler
from agents.execution.handlers.returns import ReturnHandler
from agents.proposals.models import Proposal


def handler_for(proposal: Proposal) -> ActionHandler:
    return ReturnHandler(proposal) if proposal.is_return else CampaignHandler(proposal)
