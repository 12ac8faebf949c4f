"""Requests, approvals, failures and imports in any order, checked against the receipts."""

from collections import Counter
from datetime import timedelta

from django.db import transaction
from hypothesis import settings as tuned
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from agents.actions.registry import parse_request
from agents.controls.budgets import standing
from agents.execution.decisions import cancel_execution
from agents.models import Execution, Proposal, Receipt
from agents.proposals.returns import propose_return
from orders.models import Order
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tests.support.apparel import RETURNS_DAY, TORN, cancel, exchange, give, refund
from tests.support.shop import work

PAID = {"O100": 6600, "O400": 6500, "O500": 4999}
PLACED = {"O100": "2026-10-20", "O400": "2026-11-03", "O500": "2026-10-24"}
ACTIONS = [
    refund("O100-1-1"),
    refund("O100-1-1", "O100-2-1", defect_quote=TORN),
    refund("O500-1-1"),
    refund("O500-1-2"),
    refund("O500-1-1", "O500-1-2"),
    exchange(("O100-1-1", "TEE-L")),
    exchange(("O500-1-2", "TEE-L")),
    exchange(("O100-2-1", "HOOD-L")),
    cancel("O100"),
    cancel("O400"),
    cancel("O500"),
    give("partial_refund", "O100", 4000),
    give("partial_refund", "O400", 1000),
    give("partial_refund", "O500", 1500),
    give("shipping_refund", "O500"),
]


def test_no_more_money_or_stock_goes_out_than_came_in(apparel, settings):
    stock_before, reached = apparel.stock(), set()

    class Desk(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.savepoint = transaction.savepoint()
            self.by_the_shop = Counter()
            settings.SUPPORT_TODAY = RETURNS_DAY

        def teardown(self):
            reached.update(Receipt.objects.values_list("status", flat=True))
            transaction.savepoint_rollback(self.savepoint)

        def attempt(self, act):
            try:
                return act()
            except Refusal as refusal:
                reached.add(refusal.code)

        @rule(
            action=st.sampled_from(ACTIONS), is_approved=st.booleans(), is_exception=st.booleans()
        )
        def propose(self, action, is_approved, is_exception):
            proposal = self.attempt(
                lambda: propose_return(
                    actor=COMMAND_LINE,
                    order=Order.objects.get(number=action["order"]),
                    request=parse_request(action),
                    exception_reason="Goodwill." * is_exception,
                )
            )
            if proposal and is_approved:
                self.attempt(lambda: apparel.shop.approve(proposal))

        @initialize(action=st.sampled_from(ACTIONS))
        def start_with_one_approved(self, action):
            self.propose(action, is_approved=True, is_exception=True)

        @rule(action=st.sampled_from(ACTIONS), fails=st.booleans())
        def insist(self, action, fails):
            self.propose(action, is_approved=True, is_exception=True)
            self.execute(fails, days=0)

        @rule()
        def approve_what_waits(self):
            for proposal in Proposal.objects.filter(decision="").order_by("created_at"):
                self.attempt(lambda proposal=proposal: apparel.shop.approve(proposal))

        @rule(fails=st.booleans(), days=st.sampled_from([0, 0, 40]))
        def execute(self, fails, days):
            settings.SUPPORT_LOOKUP_FAIL = fails
            settings.SUPPORT_TODAY += timedelta(days)
            work()
            settings.SUPPORT_LOOKUP_FAIL = False

        @rule()
        def cancel_queued_work(self):
            if (
                execution := Execution.objects.filter(status="queued")
                .order_by("created_at")
                .first()
            ):
                cancel_execution(actor=COMMAND_LINE, execution=execution)

        @rule(order=st.sampled_from(list(PAID)), own=st.sampled_from([0, 500, 2250, 2500]))
        def import_the_shops_refunds(self, order, own):
            """The shop has made ours, and perhaps one of its own."""
            ours = self.paid_out()[order]
            self.by_the_shop[order] += min(own, PAID[order] - ours - self.by_the_shop[order])
            total, refunded = PAID[order] / 100, (ours + self.by_the_shop[order]) / 100
            apparel.shop.load(
                f"order_id,placed_at,total,refunded\n{order},{PLACED[order]},{total},{refunded}\n"
            )

        def committed(self):
            return Receipt.objects.filter(status="committed").select_related("execution__proposal")

        def paid_out(self):
            paid = Counter()
            for receipt in self.committed():
                paid[receipt.execution.proposal.order_number] += receipt.amount_minor
            return paid

        @invariant()
        def the_books_balance(self):
            paid = self.paid_out()
            assert all(paid[order] + self.by_the_shop[order] <= PAID[order] for order in PAID)
            assert standing("refunds", "USD").spent_minor == paid.total()
            pieces = [u for r in self.committed() for u in r.execution.proposal.terms["units"]]
            assert len({piece["unit"] for piece in pieces}) == len(pieces)
            sent = Counter(piece["replacement_sku"] for piece in pieces)
            for sku, left in apparel.stock().items():
                assert 0 <= left == stock_before[sku] - sent[sku]

    run_state_machine_as_test(Desk, settings=tuned(max_examples=12, stateful_step_count=12))
    assert reached >= {"committed", "failed", "already_processed"}
