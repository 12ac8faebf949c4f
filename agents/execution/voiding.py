"""Keeps the budget in step with what becomes of coupon codes.

An issued code counts as spent. Voiding an unused one releases its budget, whether a person asks
for that or the code has expired. A voided code that then appears on an order is charged again.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from agents.actions.registry import discount_code_names
from agents.controls import budgets
from agents.escalations.services import escalate
from agents.execution.coupons import require_codes
from agents.ledger.models import Execution, Receipt
from agents.ledger.queries import last_valid_day, live_codes
from orders.imports import queries as imports
from orders.sales import offers
from orders.sales.queries import data_runs_to
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.money import format_money
from tenants.base.scope import all_tenants, tenant_scope
from tenants.database.bulk import any_of
from tenants.database.locks import Lock
from tenants.database.masking import unmasked


@dataclass(frozen=True)
class Doubt:
    """A reason why the stored orders may not show every use of the codes."""

    code: str
    detail: str


@dataclass(frozen=True)
class UnusedCodes:
    codes: set[str]
    amount_minor: int
    currency: str
    doubts: list[Doubt]

    @property
    def count(self) -> int:
        return len(self.codes)

    @property
    def summary(self) -> str:
        return _codes_worth(self.count, self.amount_minor, self.currency)

    @property
    def warning(self) -> str:
        if not self.doubts:
            return ""
        reasons = " ".join(doubt.detail for doubt in self.doubts)
        return f"{self.summary}, may have been used after all. {reasons}"


@unmasked()
def unused_codes(execution: Execution) -> UnusedCodes:
    """What voiding would do now. Viewers see its count and amount, so never show its `codes`."""
    live = dict(live_codes(execution).values_list("code", "amount_minor"))
    unused = live.keys() - offers.codes_used(execution.store) if live else set()
    amount = sum(live[code] for code in unused)
    doubts = _doubts(execution) if unused else []
    return UnusedCodes(unused, amount, execution.proposal.currency, doubts)


def void_unused_codes(*, actor: Actor, execution: Execution) -> UnusedCodes:
    """Voids every code that no imported order has used. The caller must show the doubts."""
    actor.require(Role.APPROVER)
    with audited(Lock.SALES):
        require_codes(execution)
        unused = unused_codes(execution)
        _void(actor, execution, unused, "codes.voided")
    return unused


def review_codes(store: Store) -> None:
    """Charges voided codes that orders have used, and voids those that surely expired unused."""
    executions = Execution.objects.filter(store=store).select_related("proposal", "store")
    expired = _expired(executions, data_runs_to(store))
    if not (expired or executions.filter(voided__gt=0).exists()):
        return
    # Reading every order is slow, so the locks are taken only where there is something to change.
    used = offers.codes_used(store)
    if offers.voided_coupons(store, used):
        _charge_again(store, used)
    for execution in expired:
        if set(live_codes(execution).values_list("code", flat=True)) <= used or _doubts(execution):
            continue
        with audited(Lock.SALES):
            unused = unused_codes(execution)
            if unused.codes and not unused.doubts:
                _void(WORKER, execution, unused, "codes.expired")


def review_codes_after_import(store_ids: Collection[int], **_: Any) -> None:
    for store in Store.objects.filter(pk__in=store_ids):
        review_codes(store)


def review_codes_everywhere() -> None:
    """Runs on a schedule, since an empty sync or a dismissed row can also remove a doubt."""
    with all_tenants():
        stores = list(Store.objects.filter(pk__in=Execution.objects.values("store")))
    for store in stores:
        with tenant_scope(store.tenant_id):
            review_codes(store)


def _expired(executions: QuerySet[Execution], runs_to: date | None) -> list[Execution]:
    with_codes = executions.filter(
        proposal__action__kind__in=discount_code_names(), committed__gt=F("voided")
    )
    return [
        execution
        for execution in with_codes
        if runs_to and (last_day := last_valid_day(execution)) and last_day < runs_to
    ]


def _doubts(execution: Execution) -> list[Doubt]:
    store, first_day, last_day = execution.store, execution.started_on, last_valid_day(execution)
    assert first_day
    assert last_day
    doubts = []
    runs_to = data_runs_to(store)
    if not runs_to or runs_to <= last_day:
        reach = (
            f"The store's orders run only to {runs_to}" if runs_to else "The store has no orders"
        )
        doubts.append(Doubt("data_ends_early", f"{reach}, and the last valid day is {last_day}."))
    if rows := imports.quarantined_order_rows(store):
        waiting = "1 row of orders waits" if rows == 1 else f"{rows:,} rows of orders wait"
        doubts.append(Doubt("orders_in_quarantine", f"{waiting} in quarantine."))
    if imports.orders_are_partly_loaded(store):
        doubts.append(Doubt("import_unfinished", "An import of orders has not finished."))
    if imports.orders_lack_column(store, "discount_code", first_day, last_day):
        detail = "Some orders of the valid days came from a file with no discount code column."
        doubts.append(Doubt("no_code_column", detail))
    return doubts


def _void(actor: Actor, execution: Execution, unused: UnusedCodes, event: str) -> None:
    live_codes(execution).filter(any_of("code", unused.codes)).update(voided_at=timezone.now())
    offers.void_coupons(execution.store, unused.codes)
    _count_voided(execution, unused.count, unused.amount_minor)
    doubts = [doubt.code for doubt in unused.doubts]
    record(actor, event, execution, count=unused.count, released=unused.amount_minor, doubts=doubts)


def _charge_again(store: Store, used: set[str]) -> None:
    with audited(Lock.SALES):
        holders = offers.voided_coupons(store, used)
        receipts = Receipt.objects.filter(
            any_of("customer_id", holders.values()), any_of("code", holders)
        ).exclude(voided_at=None)
        amounts = defaultdict(list)
        for execution_id, amount in receipts.values_list("execution_id", "amount_minor"):
            amounts[execution_id].append(amount)
        receipts.update(voided_at=None)
        offers.reinstate_coupons(store, holders)
        for execution in Execution.objects.filter(pk__in=amounts).select_related("proposal"):
            count, amount = len(amounts[execution.pk]), sum(amounts[execution.pk])
            _count_voided(execution, -count, -amount)
            record(WORKER, "codes.charged_again", execution, count=count, amount=amount)
            _escalate_used_codes(execution, count, amount)


def _escalate_used_codes(execution: Execution, count: int, amount_minor: int) -> None:
    charged = _codes_worth(count, amount_minor, execution.proposal.currency)
    reason = (
        f"Orders have used codes that were voided, so the offers budget has been charged for "
        f"{charged}. The campaign is “{execution}”."
    )
    if execution.voided:
        reason += f" Check that the shop refuses the {execution.voided:,} still voided."
    escalate(
        actor=WORKER,
        store=execution.store,
        code="voided_code_used",
        reason=reason,
        source=f"execution:{execution.pk}",
    )


def _count_voided(execution: Execution, count: int, amount_minor: int) -> None:
    """Negative numbers take a voiding back, even where that overdraws the budget."""
    budgets.adjust(execution.budget_month_id, spent=-amount_minor)
    Execution.objects.filter(pk=execution.pk).update(voided=F("voided") + count)
    execution.refresh_from_db(fields=["voided"])


def _codes_worth(count: int, amount_minor: int, currency: str) -> str:
    return f"{count:,} code{'s' * (count != 1)}, worth {format_money(amount_minor, currency)}"
