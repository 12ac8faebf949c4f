"""Carries out an approved proposal, a batch at a time, and never sends an item twice blindly.

For each batch: record the intent and commit, call the connector, record the outcome. Receipts
found still `sending` mean that a worker died in between, so the connector is asked first.
"""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, timedelta

from django.db.models import Max, QuerySet
from django.utils import timezone

from agents.controls import budgets
from agents.controls.write_stop import stop_state
from agents.ledger.models import Execution, Receipt
from agents.proposals import actions
from agents.proposals.models import Recipient
from orders.connectors.instructions import ApplyTag, Instruction, IssueCoupon, Item
from orders.connectors.outcomes import Refused
from orders.connectors.registry import connector_for
from orders.sales.models import Customer
from orders.sales.people import linked_in_store, may_be_contacted, one_for_each_person
from orders.segments.queries import is_retracted
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict
from tenants.database.bulk import any_of, insert_rows, reserve_ids
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, Postponed

Status, Outcome = Execution.Status, Receipt.Status

BATCH_SIZE = 2000
_PROGRESS = ("status", "reserved_minor", "committed", "skipped", "failed", "finished_at")
# Without 0, O, 1 and I, which people misread. 32 divides 256, so every character is as likely.
_CODE_CHARACTERS = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ" * 8


def _execute(lease: Lease) -> None:
    execution = Execution.objects.select_related("store", "proposal").get(pk=lease.target)
    connector = connector_for(execution.store)
    unsettled = _unsettled(execution)
    while True:
        with _step(execution, lease):
            items = _next_batch(execution, may_be_unsent=bool(unsettled))
        if execution.finished_at:
            return
        if execution.status == Status.HELD:
            raise Postponed
        unsettled = []
        outcomes = connector.perform(_instruction(execution), items) if items else {}
        refused = {pk: o.reason for pk, o in outcomes.items() if isinstance(o, Refused)}
        with _step(execution, lease):
            for reason in set(refused.values()):
                failed = [item for item in items if refused.get(item.receipt_id) == reason]
                _settle(execution, failed, Outcome.FAILED, reason)
            _settle(execution, [i for i in items if i.receipt_id not in refused], Outcome.COMMITTED)


EXECUTION_JOB = JobKind("agents.execute", "executions", _execute)


def cancel_execution(*, actor: Actor, execution: Execution) -> None:
    """Drops what has not been carried out, and releases its budget."""
    actor.require(Role.APPROVER)
    with audited():
        execution.refresh_from_db()
        if execution.finished_at:
            raise Conflict("execution_finished", "This has ended. Its unused codes can be voided.")
        if execution.status == Status.RUNNING:
            raise Conflict(
                "execution_running", "A batch is being sent. Stop writes first, and then cancel."
            )
        _finish(execution, Status.CANCELLED, actor)


@contextmanager
def _step(execution: Execution, lease: Lease) -> Iterator[None]:
    """A transaction that only the lease's holder can commit, and that sees a cancellation."""
    with audited():
        lease.confirm()
        execution.refresh_from_db(fields=_PROGRESS)
        yield


def _next_batch(execution: Execution, *, may_be_unsent: bool) -> list[Item]:
    """The items to send now. When there are none to come, the execution is held or finished."""
    if execution.finished_at:
        return []
    if is_retracted(execution.proposal.snapshot):
        _finish(execution, Status.CANCELLED)
        return []
    if stop_state().stopped:
        _set_status(execution, Status.HELD)
        return []
    _set_status(execution, Status.RUNNING)
    if items := (may_be_unsent and _unsettled(execution)) or _record_intent(execution):
        return _skip_second_records(execution, _skip_those_who_opted_out(execution, items))
    partly = Status.PARTLY_FAILED if execution.committed else Status.FAILED
    _finish(execution, partly if execution.failed else Status.COMMITTED)
    return []


def _unsettled(execution: Execution) -> list[Item]:
    return [Item(*row, "") for row in _sending(execution).values_list("pk", "customer_id", "code")]


def _sending(execution: Execution) -> QuerySet[Receipt]:
    return Receipt.objects.filter(execution=execution, status=Outcome.SENDING)


def _instruction(execution: Execution) -> Instruction:
    action = execution.proposal.parsed_action
    if isinstance(action, actions.ApplyTag):
        return ApplyTag(action.tag)
    return IssueCoupon(action.amount_minor, action.minimum_minor, _expiry(execution, action))


def _expiry(execution: Execution, action: actions.IssueCoupon) -> date:
    """Counted from the first coupon, so time spent held is not taken from the customer."""
    issued = Receipt.objects.filter(execution=execution).values_list("expires_on", flat=True)
    return next(iter(issued[:1]), None) or execution.store.today() + timedelta(action.valid_days)


def _record_intent(execution: Execution) -> list[Item]:
    """Writes receipts for the next recipients, who are taken in the order of their ids."""
    proposal = execution.proposal
    action = proposal.parsed_action
    last = Receipt.objects.filter(execution=execution).aggregate(id=Max("customer_id"))["id"] or 0
    recipients = Recipient.objects.filter(proposal=proposal, held_out=False, customer_id__gt=last)
    customers = recipients.order_by("customer_id").values_list("customer_id", flat=True)[
        :BATCH_SIZE
    ]
    items = [
        Item(pk, customer_id, _new_code() if proposal.is_coupon else "", "")
        for pk, customer_id in zip(reserve_ids(Receipt, len(customers)), customers, strict=True)
    ]
    insert_rows(
        Receipt,
        ("id", "customer_id", "code"),
        [item[:3] for item in items],
        execution_id=execution.pk,
        store_id=execution.store_id,
        kind=action.kind,
        status=Outcome.SENDING,
        reason="",
        amount_minor=action.cost_each_minor,
        currency=proposal.currency,
        simulated=execution.simulated,
        expires_on=_expiry(execution, action) if isinstance(action, actions.IssueCoupon) else None,
        created_at=timezone.now(),
    )
    return items


def _new_code() -> str:
    return "CF" + secrets.token_bytes(12).translate(_CODE_CHARACTERS).decode()


def _skip_those_who_opted_out(execution: Execution, items: list[Item]) -> list[Item]:
    if not execution.proposal.needs_consent:
        return items
    customers = Customer.objects.filter(any_of("id", [item.customer_id for item in items]))
    willing = set(customers.filter(may_be_contacted()).values_list("pk", flat=True))
    skipped = [item for item in items if item.customer_id not in willing]
    _settle(execution, skipped, Outcome.SKIPPED, "no_consent")
    return [item for item in items if item.customer_id in willing]


def _skip_second_records(execution: Execution, items: list[Item]) -> list[Item]:
    """A person gets one coupon, even if their records were linked after the proposal."""
    ids = [item.customer_id for item in items]
    if not execution.proposal.is_coupon or not (linked := linked_in_store(ids)):
        return items
    issued = Receipt.objects.filter(
        any_of("customer_id", linked), execution=execution, status=Outcome.COMMITTED
    )
    first = set(one_for_each_person(ids, list(issued.values_list("customer_id", flat=True))))
    skipped = [item for item in items if item.customer_id not in first]
    _settle(execution, skipped, Outcome.SKIPPED, "same_person")
    return [item for item in items if item.customer_id in first]


def _settle(execution: Execution, items: Sequence[Item], status: str, reason: str = "") -> None:
    """The receipts, the execution's counts and the budget move together."""
    if not items:
        return
    is_spent = status == Outcome.COMMITTED
    receipts = _sending(execution).filter(any_of("id", [item.receipt_id for item in items]))
    unissued = {} if is_spent else {"code": "", "amount_minor": 0}
    count = receipts.update(status=status, reason=reason, **unissued)
    amount = count * execution.proposal.parsed_action.cost_each_minor
    budgets.adjust(execution.budget_month_id, reserved=-amount, spent=amount if is_spent else 0)
    execution.reserved_minor -= amount
    setattr(execution, status, getattr(execution, status) + count)
    execution.save(update_fields=["reserved_minor", status])
    record(WORKER, f"receipts.{status}", execution, count=count, amount=amount)


def _set_status(execution: Execution, status: str, actor: Actor = WORKER) -> None:
    if execution.status != status:
        execution.status = status
        execution.save(update_fields=["status"])
        record(actor, f"execution.{status}", execution)


def _finish(execution: Execution, status: str, actor: Actor = WORKER) -> None:
    _settle(execution, _unsettled(execution), Outcome.SKIPPED, "cancelled")
    budgets.adjust(execution.budget_month_id, reserved=-execution.reserved_minor)
    execution.reserved_minor, execution.finished_at = 0, timezone.now()
    execution.save(update_fields=["reserved_minor", "finished_at"])
    _set_status(execution, status, actor)
