"""Two invented coupons of the past, with and without a holdout, and a campaign that is running.

They are proposed, approved and carried out as real ones are, and their dates are then moved back.
The audit log keeps the true time.
"""

import random
import uuid
from collections.abc import Callable, Sequence
from datetime import timedelta

from django.db.models import F

from agents.actions.coupon import IssueCoupon
from agents.actions.percent_coupon import PercentCoupon
from agents.builder.forms import WITH_AN_OFFER
from agents.campaigns.models import Campaign
from agents.campaigns.sending import propose_send
from agents.campaigns.services import create_campaign
from agents.controls import budgets
from agents.controls.models import BudgetMonth
from agents.execution.approval import approve_here
from agents.execution.executor import execute_here
from agents.execution.voiding import void_unused_codes
from agents.ledger.models import Execution, Receipt
from agents.mail.progress import update_status
from agents.proposals.arms import Arm
from agents.proposals.models import Proposal
from agents.proposals.services import propose_campaign
from agents.runs.schedules import schedule_campaign
from orders.sales.models import Coupon
from orders.segments.rules import lapsed
from orders.segments.services import create_segment, take_snapshot
from tenants.accounts.actors import COMMAND_LINE, Actor
from tenants.accounts.models import Store
from tenants.audit.services import audited
from tenants.database.bulk import any_of

_OFFER = IssueCoupon(kind="issue_coupon", amount_minor=500)
_TENTH_OFF = PercentCoupon(kind="percent_coupon", percent=10, allowance_minor=500)
# The share of each arm who use their code.
_WON_BACK, _WON_BACK_BY_ARM = [0.16], [0.33, 0.09]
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
    import_orders(_HEADER, [order for one in executions for order in _redemptions(one, _WON_BACK)])
    for execution in executions:
        void_unused_codes(actor=COMMAND_LINE, execution=execution)


def add_running_campaign(actor: Actor, store: Store, import_orders: ImportOrders) -> None:
    """Its first send has results, and its second went out today. No mail leaves the machine.

    The first begins after the past coupons' windows. Its audience has been away for longer than
    the playbook's, so the two never want the same people.
    """
    campaign = create_campaign(
        actor=actor,
        name="We miss you",
        segment=create_segment(
            actor=actor, store=store, name="Away for three months", rules=lapsed(91, 365)
        ),
        arms=[Arm("5.00 off", _OFFER, WITH_AN_OFFER), Arm("10% off", _TENTH_OFF, WITH_AN_OFFER)],
        holdout_percent=20,
    )
    Campaign.objects.filter(pk=campaign.pk).update(draw_seed=uuid.UUID(int=1))
    ago = timedelta(35)
    as_of = store.today() - ago - timedelta(1)
    first = _send(propose_send(actor=actor, campaign=campaign, as_of=as_of), ago)
    import_orders(_HEADER, _redemptions(first, _WON_BACK_BY_ARM))
    void_unused_codes(actor=COMMAND_LINE, execution=first)
    with audited():
        update_status(first.mailing)
    _send(propose_send(actor=actor, campaign=campaign), timedelta(0))
    schedule_campaign(actor=actor, campaign=campaign, first_on=store.today() + timedelta(7))


def _carry_out(actor: Actor, store: Store, *, days_ago: int, holdout_percent: int) -> Execution:
    ago = timedelta(days_ago)
    segment = create_segment(actor=actor, store=store, name="Win-back", rules=lapsed(30, 365))
    snapshot = take_snapshot(actor=actor, segment=segment, as_of=store.today() - ago - timedelta(1))
    proposal = propose_campaign(
        actor=actor, snapshot=snapshot, action=_OFFER, holdout_percent=holdout_percent
    )
    return _send(proposal, ago)


def _send(proposal: Proposal, ago: timedelta) -> Execution:
    store, execution = proposal.store, approve_here(actor=COMMAND_LINE, proposal=proposal)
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
        _charge_to_its_month(execution)
    return execution


def _charge_to_its_month(execution: Execution) -> None:
    assert execution.started_on
    assert execution.budget_month
    charged = execution.budget_month
    cost = sum(execution.receipts.values_list("amount_minor", flat=True))
    execution.budget_month, _ = BudgetMonth.objects.get_or_create(
        budget=charged.budget,
        month=execution.started_on.replace(day=1),
        defaults={"approved_limit_minor": charged.approved_limit_minor},
    )
    execution.save(update_fields=["budget_month"])
    budgets.adjust(charged.pk, spent=-cost)
    budgets.adjust(execution.budget_month.pk, spent=cost)


def _redemptions(execution: Execution, won_back: Sequence[float]) -> list[list[str]]:
    assert execution.started_on
    chance, store = random.Random(execution.store.code), execution.store.code
    receipts = execution.receipts.filter(customer__external_id__gt="").order_by("customer_id")
    arms, orders = execution.proposal.parsed_arms, []
    for arm, share in enumerate(won_back):
        # Exactly this share use their code, so that the demo's verdict is not left to luck.
        issued = list(receipts.filter(arm=arm).values_list("customer__external_id", "code"))
        for ref, code in chance.sample(issued, round(share * len(issued))):
            day = execution.started_on + timedelta(chance.randint(1, 25))
            total = chance.randint(25, 70)
            # A tenth off the price is a ninth of what is then paid.
            off = f"{total / 9:.2f}" if arms[arm].offer == _TENTH_OFF else "5"
            number = f"W{execution.proposal.send_number or ''}-{ref}"
            orders.append([number, store, str(ref), str(day), str(total), off, code])
    return orders
