from collections import Counter
from contextlib import suppress
from datetime import timedelta
from functools import partial

from django.utils import timezone

from agents.controls.budgets import standing
from agents.controls.write_stop import set_write_stop
from agents.execution import approval
from agents.models import BudgetMonth, Execution
from tenants.accounts.actors import COMMAND_LINE
from tenants.idempotency.services import ABANDONED_AFTER
from tenants.models import KeyedRequest
from tests.support.races import race
from tests.support.shop import Shop, coupon, work


def outcome(response):
    return response.json().get("code", response.status_code)


def test_approval_reserves_the_worst_case_and_execution_spends_it(shop, lapsed):
    shop.approve(shop.propose(lapsed))
    budget = standing("offers", "USD")
    assert (budget.reserved_minor, budget.spent_minor, budget.left_minor) == (1000, 0, 9000)
    work()
    budget = standing("offers", "USD")
    assert (budget.reserved_minor, budget.spent_minor, budget.left_minor) == (0, 1000, 9000)


def test_a_replay_returns_the_first_execution_even_expired_and_stopped(shop, lapsed, time_machine):
    api, proposal = shop.api(), shop.propose(lapsed)
    first = api.approve(proposal, "a/key with spaces").json()
    time_machine.move_to(timezone.now() + timedelta(days=2))
    set_write_stop(actor=COMMAND_LINE, stopped=True)
    again = api.approve(proposal, "a/key with spaces")
    assert (again.status_code, again.json()) == (202, {**first, "replayed": True})
    assert api.get("requests/a/key with spaces/").json() == {"execution": first["execution"]}
    assert BudgetMonth.objects.get().reserved_minor == 1000


def test_two_tenants_may_use_the_same_key(shop, lapsed):
    other = Shop.create("other")
    assert other.api().approve(other.propose(other.lapsed_snapshot())).status_code == 202
    assert shop.api().approve(shop.propose(lapsed)).json()["replayed"] is False


def test_the_key_of_a_request_that_died_is_free_again_later(
    shop, lapsed, time_machine, monkeypatch
):
    api, proposal = shop.api(), shop.propose(lapsed)
    claims = []

    def die(*arguments):
        claims.extend(KeyedRequest.objects.all())
        raise SystemExit

    with monkeypatch.context() as patch, suppress(SystemExit):
        patch.setattr(approval, "_approve", die)
        api.approve(proposal)
    KeyedRequest.objects.bulk_create(claims)  # A killed process does not tidy up.
    assert outcome(api.approve(proposal)) == "request_in_flight"
    time_machine.move_to(timezone.now() + ABANDONED_AFTER + timedelta(seconds=1))
    assert outcome(api.get("requests/key-1/")) == "unknown_request"
    assert outcome(api.approve(proposal)) == 202


def test_the_budget_starts_afresh_in_the_tenants_own_month(db, time_machine):
    time_machine.move_to("2026-09-30 14:00 +0000")
    shop = Shop.create(timezone="Asia/Tokyo")
    with shop.scope():
        shop.approve(shop.propose(shop.lapsed_snapshot(), coupon(5000)))
        assert standing("offers", "USD").left_minor == 0
        time_machine.move_to("2026-09-30 15:01 +0000")
        work()
        assert standing("offers", "USD").left_minor == 10_000
        assert BudgetMonth.objects.values_list("month__month", "spent_minor").get() == (9, 10_000)


def test_racing_approvals_never_overspend(committed_shop):
    shop = committed_shop
    snapshot = shop.lapsed_snapshot()
    proposals = [shop.propose(snapshot, coupon(1000)) for _ in range(16)]
    attempts = [partial(shop.api().approve, proposal, str(proposal.pk)) for proposal in proposals]
    assert Counter(map(outcome, race(attempts))) == {202: 5, "budget_exceeded": 11}
    assert standing("offers", "USD").reserved_minor == 10_000


def test_racing_approvals_of_one_proposal_make_one_execution(committed_shop):
    shop = committed_shop
    proposal = shop.propose(shop.lapsed_snapshot())
    responses = race([partial(shop.api().approve, proposal, f"key-{n % 4}") for n in range(12)])
    assert set(map(outcome, responses)) <= {202, "already_approved", "request_in_flight"}
    assert [response.json().get("replayed") for response in responses].count(False) == 1
    assert (Execution.objects.count(), standing("offers", "USD").reserved_minor) == (1, 1000)
