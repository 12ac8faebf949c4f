"""Finds the codes that no order has used, and voids them when someone asks or they have expired.

`removal.py` takes them out of a connected shop first, and `charges.py` moves the budget.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Q

from agents.execution import charges
from agents.execution.coupons import require_codes
from agents.execution.removal import begin_removal, obstacle_to_removal
from agents.ledger.models import Execution, Receipt
from agents.ledger.queries import MAY_STILL_WORK, last_valid_day, live_codes
from agents.ledger.removals import CodeRemoval
from orders.imports import queries as imports
from orders.sales import offers
from orders.sales.queries import data_runs_to
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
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
        return charges.codes_worth(self.count, self.amount_minor, self.currency)

    @property
    def warning(self) -> str:
        if not self.doubts:
            return ""
        reasons = " ".join(doubt.detail for doubt in self.doubts)
        return f"{self.summary}, may have been used after all. {reasons}"


@unmasked()
def unused_codes(execution: Execution) -> UnusedCodes:
    """What voiding would do now. Viewers see its count and amount, so never show its `codes`."""
    candidates = live_codes(execution).filter(removal=None)
    live = dict(candidates.values_list("code", "amount_minor"))
    unused = live.keys() - offers.codes_used(execution.store) if live else set()
    amount = sum(live[code] for code in unused)
    last_day = last_valid_day(execution)
    doubts = _doubts(execution, last_day) if unused and last_day else []
    return UnusedCodes(unused, amount, execution.proposal.currency, doubts)


def void_unused_codes(*, actor: Actor, execution: Execution) -> UnusedCodes:
    """Voids every code that no imported order has used. The caller must show the doubts.

    With a connected shop, the budget is released later, as the shop removes each code.
    """
    actor.require(Role.APPROVER)
    with audited(Lock.SALES):
        require_codes(execution)
        unused = unused_codes(execution)
        receipts = live_codes(execution).filter(any_of("code", unused.codes))
        doubts = [doubt.code for doubt in unused.doubts]
        if not execution.connection:
            charges.release(actor, execution, receipts, "codes.voided", doubts=doubts)
            return unused
        if obstacle_to_removal(execution):  # Nobody need remove by hand what no longer works.
            expired = receipts.filter(expires_on__lt=execution.store.today())
            charges.release(actor, execution, expired, "codes.voided", doubts=doubts)
        record(actor, "codes.removal_requested", execution, count=receipts.count(), doubts=doubts)
        begin_removal(execution, receipts)
    return unused


@unmasked()
def review_codes(store: Store) -> None:
    """Charges the codes that orders have used, and voids those that surely expired unused."""
    if not Execution.objects.filter(store=store, committed__gt=0).exists():
        return
    # Reading every order is slow, so the locks are taken only where there is something to change.
    used = offers.codes_used(store)
    was_voided = offers.voided_coupons(store, used) or charges.removals_of(store, used).exists()
    if was_voided or charges.changed_costs(store):
        with audited(Lock.SALES):
            charges.reinstate_used_codes(store, offers.codes_used(store))
            charges.charge_real_costs(store)
    if runs_to := data_runs_to(store):
        _void_expired(store, runs_to, used)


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


def _void_expired(store: Store, runs_to: date, used: set[str]) -> None:
    """The arms of one execution may expire on different days, so it goes by day."""
    expired = Receipt.objects.filter(
        MAY_STILL_WORK, store=store, status=Receipt.Status.COMMITTED, expires_on__lt=runs_to
    ).exclude(Q(code="") | Q(removal__status=CodeRemoval.Status.USED))
    unused = expired.exclude(any_of("code", used))
    for execution_id, last_day in list(unused.values_list("execution", "expires_on").distinct()):
        assert last_day
        execution = Execution.objects.select_related("store").get(pk=execution_id)
        if _doubts(execution, last_day):
            continue
        with audited(Lock.SALES):
            of_the_day = expired.filter(execution=execution, expires_on=last_day)
            still_unused = of_the_day.exclude(any_of("code", offers.codes_used(store)))
            if not _doubts(execution, last_day):
                charges.release(WORKER, execution, still_unused, "codes.expired", doubts=[])


def _doubts(execution: Execution, last_day: date) -> list[Doubt]:
    store, first_day = execution.store, execution.started_on
    assert first_day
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
