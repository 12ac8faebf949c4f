"""Shows on the pages of a request what its customer is to be told."""

from collections.abc import Iterator

from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from agents.support.actions import action_of
from tenants.web.registry import Link, Panel, SiteRequest, extend_page_of


@extend_page_of(Proposal)
def reply_to_send(request: SiteRequest, proposal: Proposal) -> Iterator[Panel]:
    if proposal.is_return and proposal.decision:
        yield Panel("agents/reply_to_send.html", {"reply": action_of(proposal).reply})


@extend_page_of(Execution)
def reply_after_execution(request: SiteRequest, execution: Execution) -> Iterator[Link | Panel]:
    yield from reply_to_send(request, execution.proposal)
