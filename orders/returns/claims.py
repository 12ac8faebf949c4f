"""Creates, completes and releases claims. The executor calls these in its own transactions."""

from collections import Counter, defaultdict
from collections.abc import Collection
from uuid import UUID

from django.db.models import F

from orders.returns.facts import Facts
from orders.returns.matching import reconcile
from orders.returns.models import MOVE_NO_MONEY, Claim, ClaimedUnit
from orders.returns.queries import payment_of
from orders.returns.requests import Exchange, ReturnRequest
from orders.returns.shop_refunds import refunds_of
from orders.returns.signals import shop_task_done
from orders.sales.models import Product
from orders.sales.order_book import find_orders
from orders.sales.rules import Status as OrderStatus
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict
from tenants.database.bulk import any_of
from tenants.database.locks import Lock

Status = Claim.Status


def hold(claim_id: UUID, store: Store, request: ReturnRequest, facts: Facts, amount: int) -> None:
    """Creates a claim.

    Call it under the audit lock, with the facts that the policy just checked.
    """
    claim = Claim.objects.create(
        id=claim_id,
        store=store,
        order_number=facts.number,
        kind=request.kind,
        amount_minor=amount,
        currency=facts.content.currency,
        unexplained_before_minor=facts.refunded.unexplained_minor,
    )
    skus = {r.unit: r.sku for r in request.replacements} if isinstance(request, Exchange) else {}
    ClaimedUnit.objects.bulk_create(
        ClaimedUnit(store=store, claim=claim, name=name, replacement_sku=skus.get(name, ""))
        for name in request.unit_names
    )


def complete(
    claim_id: UUID,
    amount: int,
    *,
    simulated: bool,
    is_paid_by_hand: bool,
    key: str = "",
    reference: str = "",
) -> None:
    """Reserved stock leaves the count only now, so that a release has nothing to put back."""
    with audited(Lock.SALES):
        claim = Claim.objects.get(pk=claim_id, status=Status.HELD)
        claim.status = Status.TO_DO if simulated or is_paid_by_hand else Status.DONE
        claim.amount_minor, claim.is_paid_by_hand = amount, is_paid_by_hand
        claim.key, claim.reference = key, reference
        claim.save(update_fields=["status", "amount_minor", "is_paid_by_hand", "key", "reference"])
        skus = claim.units.exclude(replacement_sku="").values_list("replacement_sku", flat=True)
        for sku, count in Counter(skus).items():
            Product.objects.filter(store=claim.store, sku=sku).update(stock=F("stock") - count)


def release(claim_id: UUID) -> None:
    Claim.objects.filter(pk=claim_id, status=Status.HELD).delete()


def mark_done(*, actor: Actor, claim: Claim) -> None:
    actor.require(Role.OPERATOR)
    with audited():
        if not Claim.objects.filter(pk=claim.pk, status=Status.TO_DO).update(status=Status.DONE):
            raise Conflict("nothing_to_do", "This is not waiting to be done in the shop.")
        record(actor, "claim.done", claim)
        _match(claim.store_id, [claim.order_number])
        shop_task_done.send(Claim, proposal_id=claim.pk)
    claim.refresh_from_db()


def match_refunds(store_ids: Collection[int]) -> None:
    """Marks our refunds as matched once the shop's imported data shows them."""
    unseen = Claim.objects.filter(status__in=(Status.TO_DO, Status.DONE))
    unseen = unseen.exclude(kind__in=MOVE_NO_MONEY)
    for store_id in store_ids:
        if numbers := set(unseen.filter(store=store_id).values_list("order_number", flat=True)):
            _match(store_id, numbers)


def _match(store_id: int, order_numbers: Collection[str]) -> None:
    with audited():
        claims = defaultdict(list)
        rows = Claim.objects.filter(any_of("order_number", order_numbers), store=store_id)
        for claim in rows.exclude(kind__in=MOVE_NO_MONEY).order_by("created_at"):
            claims[claim.order_number].append(claim)
        refunds = refunds_of(store_id, claims)
        for order in find_orders(store_id, claims):
            own, listed = claims[order.number], refunds[order.number, order.placed_on]
            matched = reconcile(order.content, list(map(payment_of, own)), listed).matched
            is_cancelled = order.content.status == OrderStatus.CANCELLED
            for claim in own:
                is_shown = claim.pk in matched or (is_cancelled and claim.kind == "cancellation")
                # The shop's record of a refund that is paid by hand does not show that it was paid.
                may_be_matched = claim.status == Status.DONE or (
                    claim.status == Status.TO_DO and not claim.is_paid_by_hand
                )
                if is_shown and may_be_matched:
                    claim.status = Status.MATCHED
                    claim.save(update_fields=["status"])
                    record(WORKER, "claim.matched", claim, amount=claim.amount_minor)
                    shop_task_done.send(Claim, proposal_id=claim.pk)
