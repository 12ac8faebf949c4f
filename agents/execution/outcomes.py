"""Turns what a connector answered into receipts."""

import logging
import traceback
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import timedelta
from typing import TypeVar

from django.db.models import F
from django.utils import timezone

from agents.execution.handlers.base import Instructions, Objection, Skipped
from agents.execution.ledger import ExecutionLedger, State
from agents.ledger.models import Receipt
from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Done, NotSent, Outcome, Refused, Unknown
from tenants.base.outbound import WITHHELD, sending_until
from tenants.database.bulk import any_of
from tenants.jobs.leases import Lease

logger = logging.getLogger(__name__)
T = TypeVar("T")

# Seconds to wait after each try but the last: about eight hours in all.
RETRY_WAITS = (5, 30, 120, 600, 1800, 7200, 18000)
MAX_TRIES = len(RETRY_WAITS) + 1
LONGEST_PAUSE = 3600


def call_connector(
    call: Callable[[Instruction, Sequence[Item]], Mapping[int, T]],
    instructions: Instructions,
    lease: Lease,
) -> Mapping[int, T | Unknown]:
    answers: dict[int, T | Unknown] = {}
    for instruction, items in instructions:
        answers.update(_call_once(call, instruction, items, lease))
    return answers


def _call_once(
    call: Callable[[Instruction, Sequence[Item]], Mapping[int, T]],
    instruction: Instruction,
    items: Sequence[Item],
    lease: Lease,
) -> Mapping[int, T | Unknown]:
    """Every request ends before the lease can pass to another worker. No answer means unknown."""
    try:
        with sending_until(lease.last_moment_to_send):
            answers = call(instruction, items)
    except Exception as error:
        # Its message is left out, since it may quote a secret or a customer.
        where = "".join(traceback.format_tb(error.__traceback__))
        logger.error("A connector raised %s\n%s", type(error).__name__, where)
        return {item.receipt_id: Unknown("connector_error") for item in items}
    return {item.receipt_id: answers.get(item.receipt_id, Unknown()) for item in items}


def by_answer(items: Sequence[Item], answers: Mapping[int, T]) -> dict[T, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        if item.receipt_id in answers:
            groups[answers[item.receipt_id]].append(item)
    return groups


def commit_done(
    ledger: ExecutionLedger, items: Sequence[Item], answers: Mapping[int, object]
) -> list[Item]:
    """Commits the items that are done, with an audit entry for each reason. Returns the others."""
    done, others = defaultdict(list), []
    for item in items:
        answer = answers[item.receipt_id]
        if not isinstance(answer, Done):
            others.append(item)
        else:
            named = item._replace(reference=answer.reference) if answer.reference else item
            done[answer.reason, answer.detail].append(named)
    for (reason, detail), group in done.items():
        ledger.close(group, State.COMMITTED, reason, detail)
    return others


def record_objection(ledger: ExecutionLedger, items: Sequence[Item], objection: Objection) -> None:
    # A shop may know of an opt-out before we do.
    if isinstance(objection, Skipped) or objection.reason == "no_consent":
        ledger.close(items, State.SKIPPED, objection.reason)
    else:
        ledger.close(items, State.FAILED, objection.reason, objection.detail)


def record_outcomes(
    ledger: ExecutionLedger,
    items: Sequence[Item],
    outcomes: Mapping[int, Outcome],
    *,
    in_flight_seconds: float = 0,
    repeated: bool = False,
) -> None:
    """A repeat that does not get through says nothing about the first try, so it stays unknown."""
    for outcome, group in by_answer(commit_done(ledger, items, outcomes), outcomes).items():
        if isinstance(outcome, Refused) and repeated:
            ledger.keep_open(group, State.UNKNOWN, reason=outcome.reason, detail=outcome.detail)
        elif isinstance(outcome, Refused):
            record_objection(ledger, group, outcome)
        elif isinstance(outcome, Unknown):
            # Each look-up can lead to another try, so the waits grow, or an outage would use up all
            # the tries at once.
            for tries, alike in by_answer(group, counter_of("tries", group)).items():
                wait = RETRY_WAITS[tries - 1] if 1 < tries < MAX_TRIES else 0
                record_unknown(ledger, alike, outcome, max(in_flight_seconds, wait), looks=0)
        elif isinstance(outcome, NotSent):
            retry_later(ledger, group, outcome, State.UNKNOWN if repeated else State.WAITING)
    if pause := pause_after(outcomes.values(), if_none_tried=RETRY_WAITS[0]):
        ledger.execution.not_before = timezone.now() + timedelta(seconds=pause)


def record_unknown(
    ledger: ExecutionLedger,
    items: Sequence[Item],
    unknown: Unknown,
    look_in: float | None,
    looks: int,
) -> None:
    ledger.keep_open(
        items,
        State.UNKNOWN,
        None if unknown.final else look_in,
        reason=unknown.reason,
        detail=unknown.detail,
        looks=looks,
        **({"reference": unknown.reference} if unknown.reference else {}),
    )


def retry_later(ledger: ExecutionLedger, items: Sequence[Item], why: NotSent, state: str) -> None:
    if not why.tried:
        ledger.keep_open(items, state, 0, reason=why.reason, tries=F("tries") - 1)
        return
    for tries, group in by_answer(items, counter_of("tries", items)).items():
        if tries < MAX_TRIES:
            ledger.keep_open(group, state, RETRY_WAITS[max(tries, 1) - 1], reason=why.reason)
        elif state == State.WAITING:
            ledger.close(group, State.FAILED, why.reason, f"Given up after {tries} tries.")
        else:
            ledger.keep_open(group, state, reason=why.reason)


def counter_of(field: str, items: Sequence[Item]) -> dict[int, int]:
    receipts = Receipt.objects.filter(any_of("id", [item.receipt_id for item in items]))
    return dict(receipts.values_list("pk", field))


def pause_after(outcomes: Collection[Outcome], *, if_none_tried: float) -> float:
    """The seconds for which all further work waits, as when the other side names a time."""
    unsent = [each for each in outcomes if isinstance(each, NotSent) and each.reason != WITHHELD]
    pause = max((outcome.retry_in for outcome in unsent), default=0)
    if len(unsent) == len(outcomes) and not any(outcome.tried for outcome in unsent):
        pause = pause or if_none_tried  # Otherwise the same batch would come round at once.
    return min(max(pause, 0), LONGEST_PAUSE)
