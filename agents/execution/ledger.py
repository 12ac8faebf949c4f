"""Changes an execution's receipts, counts and budget together, so that they always agree."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from agents.controls import budgets
from agents.execution.handlers import handler_for
from agents.execution.handlers.base import by_arm
from agents.execution.signals import execution_finished, receipts_committed
from agents.ledger.models import Execution, Receipt
from agents.ledger.queries import open_receipts
from agents.proposals.signals import proposal_moved_on
from orders.connectors.instructions import Item
from orders.connectors.webhook.services import coupons_answered_503
from orders.returns.models import NOTHING_WAS_PAID
from tenants.accounts.actors import WORKER, Actor
from tenants.audit.services import audited, record
from tenants.database.bulk import any_of, insert_rows, reserve_ids, update_rows
from tenants.jobs.leases import Lease

Status, State = Execution.Status, Receipt.Status

# With this many unresolved items, the other side is failing, so no more are started.
MAX_UNRESOLVED = 100
_PROGRESS = (
    *("status", "reserved_minor", "committed", "skipped", "failed", "unknown", "unresolved"),
    *("last_customer", "started_on", "not_before", "held_for", "cancelled_for", "finished_at"),
)


class ExecutionLedger:
    def __init__(self, execution: Execution, actor: Actor = WORKER) -> None:
        self.execution, self.actor = execution, actor
        self.handler = handler_for(execution.proposal)
        self._unwritten: set[int] = set()

    @contextmanager
    def transaction(self, lease: Lease | None = None) -> Iterator[None]:
        """Make every change inside this. Given a lease, it commits only while that is held."""
        with audited():
            if lease:
                lease.confirm()
            self.execution.refresh_from_db(fields=_PROGRESS)
            yield
            if not self.execution.finished_at:
                self._update_status()
                self.execution.save(update_fields=_PROGRESS)
                if self.execution.finished_at:
                    proposal_moved_on.send(Execution, proposal_id=self.execution.proposal_id)
                    execution_finished.send(Execution, execution=self.execution)

    def receipts(self, status: str) -> QuerySet[Receipt]:
        return open_receipts().filter(execution=self.execution, status=status)

    def items(self, receipts: QuerySet[Receipt]) -> list[Item]:
        rows = receipts.values_list("pk", "customer_id", "code", "reference", "sent_at", "arm")
        prefix = self.execution.key_prefix
        return [Item(row[0], row[1], row[2], f"{prefix}{row[1] or 0}", *row[3:]) for row in rows]

    def may_begin_more(self) -> bool:
        return self.execution.not_begun > 0 and self.execution.unresolved < MAX_UNRESOLVED

    def begin(self, limit: int) -> list[Item]:
        """Takes the next recipients. Pass each to `close` or `keep_open` in this transaction."""
        execution = self.execution
        if not execution.proposal.recipients:  # Everyone is held out, so nobody is missing.
            return []
        recipients = self.handler.recipients(execution.last_customer, limit)
        if not recipients:
            self.cancel("recipients_gone")
            return []
        execution.last_customer = recipients[-1][0] or 0
        execution.started_on = execution.started_on or execution.store.today()
        ids = reserve_ids(Receipt, len(recipients))
        self._unwritten, prefix = set(ids), self.execution.key_prefix
        return [
            Item(pk, who, self.handler.code_for(who, arm), f"{prefix}{who or 0}", arm=arm)
            for pk, (who, arm) in zip(ids, recipients, strict=True)
        ]

    def keep_open(
        self, items: Sequence[Item], status: str, due_in: float | None = None, **fields: Any
    ) -> None:
        """Keeps their budget reserved. An unknown item with no `due_in` waits for a person."""
        now = timezone.now()
        due_at = None if due_in is None else now + timedelta(seconds=due_in)
        self._write(items, status=status, open_since=now, due_at=due_at, **fields)

    def close(self, items: Sequence[Item], status: str, reason: str = "", detail: str = "") -> None:
        if status != State.COMMITTED:
            items = self._without_possibly_applied(items, reason)
        if not items:
            return
        execution = self.execution
        is_spent = status == State.COMMITTED and reason != NOTHING_WAS_PAID
        final: dict[str, Any] = {"status": status, "reason": reason, "detail": detail}
        if not is_spent:
            final["amount_minor"] = 0
        if status == State.COMMITTED:
            self._write(items, **final, open_since=None, due_at=None)
            named = [(item.receipt_id, item.reference[:200]) for item in items if item.reference]
            update_rows(Receipt, ["reference"], named)
            self.handler.record_effect(execution, items)
            receipts_committed.send(Execution, execution=execution, items=items)
        else:
            self._write(items, **final, open_since=None, due_at=None, code="")
        amount = self._cost_of(Counter(item.arm for item in items))
        self._unreserve(amount, spent=amount if is_spent else 0)
        setattr(execution, status, getattr(execution, status) + len(items))
        record(self.actor, f"receipts.{status}", execution, count=len(items), amount=amount)

    def cancel(self, reason: str) -> None:
        """Drops what is unsent. An item that may have taken effect stays open, with its budget."""
        self.execution.cancelled_for = self.execution.cancelled_for or reason

    def _without_possibly_applied(self, items: Sequence[Item], reason: str) -> list[Item]:
        """A coupon that may be live keeps its code and budget until a person has looked."""
        if not (self.execution.connection and items):
            return list(items)
        keys = coupons_answered_503(self.execution.connection, [item.key for item in items])
        ids = any_of("id", [item.receipt_id for item in items if item.key in keys])
        doubtful = self.items(open_receipts().filter(ids).exclude(status=State.UNKNOWN))
        detail = f"It is not sent again ({reason}), but a 503 may have hidden a success."
        self.keep_open(doubtful, State.UNKNOWN, reason="http_503", detail=detail)
        kept = {item.receipt_id for item in doubtful}
        return [item for item in items if item.receipt_id not in kept]

    def _write(self, items: Sequence[Item], **fields: Any) -> None:
        if not items:
            return
        for name, length in (("reason", 40), ("detail", 300), ("reference", 200)):
            if name in fields:  # These come from the other system, so clean and shorten them.
                fields[name] = "".join(filter(str.isprintable, fields[name]))[:length]
        execution, ids = self.execution, [item.receipt_id for item in items]
        if ids[0] not in self._unwritten:
            if open_receipts().filter(any_of("id", ids)).update(**fields) != len(ids):
                raise RuntimeError("A receipt that has been closed never changes.")
            return
        self._unwritten.difference_update(ids)
        varying = ("id", "customer_id") if "code" in fields else ("id", "customer_id", "code")
        for arm, group in by_arm(items).items():
            shared = {
                "execution_id": execution.pk,
                "store_id": execution.store_id,
                "arm": arm,
                "kind": self.handler.kind_of(arm),
                "amount_minor": self.handler.cost_each_minor(arm),
                "currency": execution.proposal.currency,
                "simulated": execution.simulated,
                "expires_on": self.handler.expires_on(execution, arm),
                "created_at": timezone.now(),
            }
            rows = [item[: len(varying)] for item in group]
            insert_rows(Receipt, varying, rows, **shared | fields)

    def _cost_of(self, count_by_arm: Mapping[int, int]) -> int:
        return sum(count * self.handler.cost_each_minor(arm) for arm, count in count_by_arm.items())

    def _unreserve(self, amount: int, spent: int = 0) -> None:
        if amount:
            budgets.adjust(self.execution.budget_month_id, reserved=-amount, spent=spent)
            self.execution.reserved_minor -= amount

    def _update_status(self) -> None:
        """Brings the counts and the status into line with the receipts."""
        execution = self.execution
        if execution.cancelled_for:
            self.close(self.items(self.receipts(State.WAITING)), State.SKIPPED, "cancelled")
        still_open = open_receipts().filter(execution=execution).values_list("status", "arm")
        rows = [] if execution.simulated else list(still_open)
        states = Counter(state for state, _ in rows)
        execution.unresolved, execution.unknown = states.total(), states[State.UNKNOWN]
        if not execution.not_begun:
            kept = self._cost_of(Counter(arm for _, arm in rows))
            self._unreserve(execution.reserved_minor - kept)

        status = self._status()
        if status != execution.status:
            execution.status = status
            record(self.actor, f"execution.{status}", execution)
        if not (execution.not_begun or execution.unresolved):
            execution.finished_at, execution.held_for = timezone.now(), ""
            if execution.committed < execution.proposal.recipients:
                self.handler.release(execution)

    def _status(self) -> str:
        execution = self.execution
        if execution.unresolved > execution.unknown or self.may_begin_more():
            return Status.HELD if execution.held_for else Status.RUNNING
        if execution.unknown:
            return Status.UNKNOWN
        was_tried = execution.committed + execution.failed
        if execution.cancelled_for and was_tried < execution.proposal.recipients:
            return Status.CANCELLED
        if execution.failed:
            return Status.PARTLY_FAILED if execution.committed else Status.FAILED
        return Status.COMMITTED
