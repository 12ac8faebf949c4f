from agents.execution.kinds.base import Steps
from agents.execution.kinds.campaigns import CouponSteps, TagSteps
from agents.execution.kinds.returns import ReturnSteps
from agents.proposals.models import Proposal

STEPS: dict[str, type[Steps]] = {
    "issue_coupon": CouponSteps,
    "apply_tag": TagSteps,
    "refund": ReturnSteps,
    "exchange": ReturnSteps,
    "cancellation": ReturnSteps,
}


def steps_for(proposal: Proposal) -> Steps:
    return STEPS[proposal.action["kind"]](proposal)
