from agents.execution.handlers.base import ActionHandler
from agents.execution.handlers.campaigns import CampaignHandler
from agents.execution.handlers.goodwill import GoodwillHandler
from agents.execution.handlers.returns import ReturnHandler
from agents.proposals.models import Proposal


def handler_for(proposal: Proposal) -> ActionHandler:
    if not proposal.is_return:
        return CampaignHandler(proposal)
    return GoodwillHandler(proposal) if proposal.is_coupon else ReturnHandler(proposal)
