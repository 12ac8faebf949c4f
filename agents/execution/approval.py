from uuid import UUID, uuid5

from django.utils import timezone

from agents.controls import budgets
from agents.controls.write_stop import require_writes
from agents.execution.executor import EXECUTION_JOB
from agents.execution.handlers import handler_for
from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from agents.proposals.queries import digest_as_stored
from agents.proposals.services import record_decision, require_undecided
from agents.proposals.staleness import require_fresh
from orders.connectors.capabilities import require_supported
from orders.connectors.queries import connection_of
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, Forbidden
from tenants.idempotency.services import once
from tenants.jobs.services import enqueue


def approve_proposal(
    *, actor: Actor, proposal: Proposal, digest: str, idempotency_key: str
) -> tuple[Execution, bool]:
    """Reserves the budget and queues the work. Also says whether this was a replay.

    A replay returns the first execution, even after expiry or during a write-stop.
    """
    actor.require(Role.APPROVER)
    execution_id, replayed = once(
        key=idempotency_key,
        request=["approve", str(proposal.pk), digest],
        act=lambda: _approve(actor, proposal, digest),
    )
    return Execution.objects.select_related("proposal").get(pk=execution_id), replayed


def approve_here(*, actor: Actor, proposal: Proposal) -> Execution:
    """Approves without telling a worker. The caller must call `execute_here` after the commit."""
    actor.require(Role.APPROVER)
    with audited():
        execution_id = _approve(actor, proposal, proposal.digest, tell_a_worker=False)
    return Execution.objects.select_related("proposal").get(pk=execution_id)


def _approve(actor: Actor, proposal: Proposal, digest: str, tell_a_worker: bool = True) -> UUID:
    require_undecided(proposal)
    if digest != proposal.digest:
        raise _digest_mismatch()
    if proposal.expires_at <= timezone.now():
        raise Conflict("proposal_expired", "This proposal has expired. Make a new one.")
    require_fresh(proposal)
    store = Store.objects.get(pk=proposal.store_id)
    connection = connection_of(store)
    execution = Execution.objects.create(
        id=_execution_id(proposal),
        store=store,
        proposal=proposal,
        connection=connection,
        simulated=connection is None,
        reserved_minor=proposal.total_minor,
        # If everyone is held out, no first receipt will mark the day.
        started_on=None if proposal.recipients else store.today(),
    )
    handler_for(proposal).reserve()
    if digest_as_stored(proposal) != digest:
        raise _digest_mismatch()
    for kind in proposal.connector_kinds:
        require_supported(store, kind)
    if proposal.needs_second_person and actor.user_id in (None, proposal.proposed_by_id):
        raise Forbidden(
            "second_person_required",
            "The policy needs a second person for this amount. Ask another approver.",
        )
    require_writes()

    if proposal.total_minor:
        month = budgets.reserve(proposal.kind.budget, proposal.currency, proposal.total_minor)
        Execution.objects.filter(pk=execution.pk).update(budget_month=month)
    record_decision(actor, proposal, Proposal.Decision.APPROVED)
    enqueue(EXECUTION_JOB, execution.pk, send=tell_a_worker)
    record(
        actor,
        "proposal.approved",
        proposal,
        digest=digest,
        execution=str(execution.pk),
        reserved=proposal.total_minor,
    )
    return execution.pk


def _execution_id(proposal: Proposal) -> UUID:
    """Every item's key holds this id, so approving again after a restore must give the same.

    Entering a refund's amount makes a new proposal, so the id follows from the first one.
    """
    while proposal.terms and (replaced := proposal.parsed_terms.replaces):
        proposal = Proposal.objects.get(pk=replaced)
    return uuid5(proposal.pk, "execution")


def _digest_mismatch() -> Conflict:
    return Conflict(
        "digest_mismatch", "The digest does not match this proposal. Read the proposal again."
    )
