"""Keeps the budget in step with what becomes of codes. Call these under the audit lock.

An issued code is charged at its amount or allowance, a redeemed one at its real cost, and a voided
one at nothing. Every change goes to the month of its approval.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from agents.controls import budgets
from agents.controls.overruns import mark_if_overrun
from agents.escalations.services import escalate
from agents.ledger.models import Execution, Receipt
from agents.ledger.removals import CodeRemoval
from orders.sales import offers
from orders.sales.models import Order
from orders.sales.redemptions import redemptions_in
from tenants.accounts.actors import WORKER, Actor
from tenants.accounts.models import Store
from tenants.audit.services import record
from tenants.base.money import format_money
from tenants.database.bulk import any_of, update_rows


def release(
    actor: Actor, execution: Execution, receipts: QuerySet[Receipt], event: str, **facts: object
) -> None:
    """Voids codes whose budget is still held, and gives that budget back."""
    rows = list(receipts.values_list("pk", "code", Coalesce("cost_minor", "amount_minor")))
    if not rows:
        return
    ids, codes, charges = zip(*rows, strict=True)
    voided = Receipt.objects.filter(any_of("id", ids))
    voided.filter(voided_at=None).update(voided_at=timezone.now())
    voided.exclude(cost_minor=None).update(cost_minor=None)
    CodeRemoval.objects.filter(any_of("receipt_id", ids)).delete()
    offers.void_coupons(execution.store, codes)
    _count_voided(execution, len(rows), sum(charges))
    record(actor, event, execution, count=len(rows), released=sum(charges), **facts)


def removals_of(store: Store, codes: Collection[str]) -> QuerySet[CodeRemoval]:
    return CodeRemoval.objects.filter(any_of("receipt__code", codes), store=store)


def reinstate_used_codes(store: Store, used: Collection[str]) -> None:
    """Takes back the voiding of codes that orders have used, even past the budget's limit."""
    unfinished = removals_of(store, used)
    Receipt.objects.filter(pk__in=unfinished.values("receipt")).update(voided_at=None)
    unfinished.delete()

    holders = offers.voided_coupons(store, used)
    receipts = _receipts_of(holders).exclude(voided_at=None)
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
        if execution.budget_month_id:
            mark_if_overrun(execution.budget_month_id)


def changed_costs(store: Store) -> dict[Receipt, int | None]:
    """The receipts whose stored cost differs from what the orders now say, with the new cost."""
    costs: Counter[str] = Counter()
    for redemption in redemptions_in(store, Order.objects.all()):
        costs[redemption.code] += redemption.cost_minor
    redeemed = _receipts_of(offers.coupon_holders(store, costs)).filter(voided_at=None)
    charged = Receipt.objects.filter(store=store, cost_minor__isnull=False)
    return {
        receipt: costs.get(receipt.code)
        for receipts in (redeemed, charged)
        for receipt in receipts.only("execution_id", "code", "amount_minor", "cost_minor")
        if receipt.cost_minor != costs.get(receipt.code)
    }


def charge_real_costs(store: Store) -> None:
    """A code whose order was cancelled or reverted goes back to its amount or allowance."""
    changed = changed_costs(store)
    update_rows(Receipt, ["cost_minor"], [(receipt.pk, cost) for receipt, cost in changed.items()])
    differences = defaultdict(list)
    for receipt, cost in changed.items():
        before, after = (
            receipt.amount_minor if each is None else each for each in (receipt.cost_minor, cost)
        )
        differences[receipt.execution_id].append(after - before)
    dearer = []
    for execution in Execution.objects.filter(pk__in=differences):
        count, difference = len(differences[execution.pk]), sum(differences[execution.pk])
        budgets.adjust(execution.budget_month_id, spent=difference)
        record(WORKER, "codes.costed", execution, count=count, difference=difference)
        dearer += [execution] * (difference > 0)
    for execution in dearer:
        if execution.budget_month_id and (overrun := mark_if_overrun(execution.budget_month_id)):
            tell_someone(execution, "budget_overrun", overrun.detail)


def codes_worth(count: int, amount_minor: int, currency: str) -> str:
    return f"{count:,} code{'s' * (count != 1)}, worth {format_money(amount_minor, currency)}"


def tell_someone(execution: Execution, code: str, reason: str) -> None:
    escalate(
        actor=WORKER,
        store=execution.store,
        code=code,
        reason=f"{reason} The campaign is “{execution}”.",
        source=f"execution:{execution.pk}",
    )


def _receipts_of(holders: Mapping[str, int]) -> QuerySet[Receipt]:
    """Codes have no index, so the search goes by their holders."""
    return Receipt.objects.filter(
        any_of("customer_id", holders.values()),
        any_of("code", holders),
        status=Receipt.Status.COMMITTED,
    )


def _escalate_used_codes(execution: Execution, count: int, amount_minor: int) -> None:
    charged = codes_worth(count, amount_minor, execution.proposal.currency)
    reason = (
        "Orders have used codes that were voided, so the offers budget has been charged for "
        f"{charged}."
    )
    if execution.voided:
        reason += f" Check that the shop refuses the {execution.voided:,} still voided."
    tell_someone(execution, "voided_code_used", reason)


def _count_voided(execution: Execution, count: int, amount_minor: int) -> None:
    """Negative numbers take a voiding back."""
    budgets.adjust(execution.budget_month_id, spent=-amount_minor)
    Execution.objects.filter(pk=execution.pk).update(voided=F("voided") + count)
    execution.refresh_from_db(fields=["voided"])
