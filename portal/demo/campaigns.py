"""Two invented campaigns of the past, one with a holdout and one without.

They are proposed, approved and carried out as real ones are, and their dates are then moved back.
The audit log keeps the true time.
"""

import random
from collections.abc import Callable, Sequence
from datetime import timedelta

from django.db.models import F

from agents.actions.coupon import IssueCoupon
from agents.execution.approval import approve_here
from agents.execution.executor import execute_here
from agents.execution.voiding import void_unused_codes
from agents.ledger.models import Execution, Receipt
from agents.proposals.models import Proposal
from agents.proposals.services import propose_campaign
from orders.sales.models import Coupon
from orders.segments.rules import lapsed
from orders.segments.services import create_segment, take_snapshot
from tenants.accounts.actors import COMMAND_LINE, Actor
from tenants.accounts.models import Store
from tenants.audit.services import audited
from tenants.database.bulk import any_of

_OFFER = IssueCoupon(kind="issue_coupon", amount_minor=500)
_WON_BACK = 0.16
_HEADER = ("order_id", "store", "customer_id", "placed_at", "total", "discount", "discount_code")

ImportOrders = Callable[[Sequence[str], list[list[str]]], object]


def add_past_campaigns(actor: Actor, stores: Sequence[Store], import_orders: ImportOrders) -> None:
    """Needs a second store to compare with. The two campaigns' windows do not overlap."""
    if len(stores) < 2:
        return
    executions = [
        _carry_out(actor, stores[1], days_ago=150, holdout_percent=0),
        _carry_out(actor, stores[0], days_ago=70, holdout_percent=30),
    ]
    import_orders(_HEADER, [order for one in executions for order in _redemptions(one)])
    for execution in executions:
        void_unused_codes(actor=COMMAND_LINE, execution=execution)


def _carry_out(actor: Actor, store: Store, *, days_ago: int, holdout_percent: int) -> Execution:
    ago = timedelta(days_ago)
    segment = create_segment(actor=actor, store=store, name="Win-back", rules=lapsed(30, 365))
    snapshot = take_snapshot(actor=actor, segment=segment, as_of=store.today() - ago - timedelta(1))
    proposal = propose_campaign(
        actor=actor, snapshot=snapshot, action=_OFFER, holdout_percent=holdout_percent
    )
    execution = approve_here(actor=COMMAND_LINE, proposal=proposal)
    execute_here(execution)

    def earlier(*fields: str) -> dict[str, object]:
        return {field: F(field) - ago for field in fields}

    with audited():
        receipts = Receipt.objects.filter(execution=execution)
        last_day = store.today() - ago + timedelta(_OFFER.valid_days)
        coupons = Coupon.objects.filter(any_of("code", receipts.values_list("code", flat=True)))
        coupons.update(expires_on=last_day, **earlier("issued_at"))
        receipts.update(expires_on=last_day, **earlier("created_at"))
        Proposal.objects.filter(pk=proposal.pk).update(**earlier("created_at", "decided_at"))
        Execution.objects.filter(pk=execution.pk).update(
            started_on=store.today() - ago, **earlier("created_at", "finished_at")
        )
    execution.refresh_from_db()
    return execution


def _redemptions(execution: Execution) -> list[list[str]]:
    assert execution.started_on
    chance, store = random.Random(execution.store.code), execution.store.code
    receipts = Receipt.objects.filter(execution=execution).order_by("customer_id")
    orders = []
    for ref, code in receipts.values_list("customer__external_id", "code"):
        if ref and chance.random() < _WON_BACK:
            day = execution.started_on + timedelta(chance.randint(1, 25))
            orders.append(
                [f"W-{ref}", store, ref, str(day), f"{chance.randint(25, 70)}", "5", code]
            )
    return orders
