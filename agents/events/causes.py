"""Turns what happens to proposals and syncs into events. Each runs in its cause's transaction.

A proposal is the subject of its execution's events too, so that they all arrive in order.
"""

from datetime import timedelta
from typing import Any, cast
from uuid import UUID

from agents.events.payloads import ExecutionFinished, ProposalWaiting, SyncFailed
from agents.events.services import emit, release_held, withdraw_held
from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from agents.runs.models import Run
from orders.sync.models import Sync

# If a crash or a failed run keeps a proposal from being judged, its event goes after this long.
_JUDGED_WITHIN = timedelta(minutes=5)


def tell_of_proposal(*, proposal: Proposal, **_: Any) -> None:
    payload = ProposalWaiting(
        **about(proposal),
        recipients=proposal.recipients,
        total_minor=proposal.total_minor,
        currency=proposal.currency,
        expires_at=proposal.expires_at,
    )
    hold = _JUDGED_WITHIN if _may_need_nobody(proposal) else timedelta()
    emit(proposal.store, proposal, payload, hold=hold)


def _may_need_nobody(proposal: Proposal) -> bool:
    """The returns policy judges a shopper's request, and a standing approval a scheduled send."""
    if not proposal.run_id:
        return False
    if proposal.campaign_id:
        return Run.objects.filter(pk=proposal.run_id, schedule__campaign__isnull=False).exists()
    return bool(proposal.messages)


def tell_that_it_waits(*, proposal_id: UUID, **_: Any) -> None:
    release_held(proposal_id)


def keep_quiet_if_it_never_waited(*, proposal_id: UUID, **_: Any) -> None:
    withdraw_held(proposal_id)


def tell_of_finish(*, execution: Execution, **_: Any) -> None:
    payload = ExecutionFinished(
        **about(execution.proposal),
        execution=str(execution.pk),
        status=cast(Any, execution.status),
        counts=execution.counts,
        simulated=execution.simulated,
    )
    emit(execution.store, execution.proposal, payload)


def tell_of_failed_sync(*, sync: Sync, **_: Any) -> None:
    connection = sync.connection
    payload = SyncFailed(
        sync=str(sync.pk),
        connection=str(connection.pk),
        role=connection.role,
        status="paused" if connection.paused else "failed",
        code=connection.paused or sync.code,
        synced_at=sync.synced_at,
    )
    emit(sync.store, sync, payload)


def about(proposal: Proposal) -> dict[str, Any]:
    return {
        "proposal": str(proposal.pk),
        "campaign": str(proposal.campaign_id) if proposal.campaign_id else None,
        "kind": proposal.action["kind"],
    }
