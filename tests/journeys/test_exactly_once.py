"""Races and crashes between real processes, on the suite's database and a real broker.

Each runs twice. With its guard, every customer gets one coupon. Without it, the harm that the
guard is there to prevent must show, or the test would prove nothing.
"""

import io
import os
import signal
import threading
import time
from contextlib import nullcontext, suppress
from datetime import timedelta

import pytest
from celery import current_app
from django.db.models import Q
from django.utils import timezone

from agents.controls import budgets
from agents.execution import approval, executor
from agents.execution.ledger import ExecutionLedger
from agents.models import Execution, Receipt
from orders.connectors.outcomes import Absent, Done
from orders.connectors.webhook.connector import WebhookConnector
from orders.imports.services import start_import, upload
from orders.models import Coupon, Import
from tenants.accounts.actors import COMMAND_LINE
from tenants.audit import services as audit
from tenants.base import outbound
from tenants.base.refusals import Refusal
from tenants.jobs import leases
from tenants.jobs import services as jobs
from tenants.models import Job
from tests.agents.proposals.test_proposals import many_lapsed
from tests.support.connections import connect, receiver
from tests.support.crew import FORKING, Crew
from tests.support.installation import eventually
from tests.support.shop import coupon, work

pytestmark = pytest.mark.slow

__all__ = ["receiver"]

with_and_without_guard = pytest.mark.parametrize(
    "guarded", [True, False], ids=["guarded", "guard removed"]
)
# How long to watch for something that must never happen: ten rounds of the sweeper.
A_WHILE = 1.0


@pytest.fixture
def shop(committed_shop):
    return committed_shop


@pytest.fixture
def crew(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "RESEND_AFTER", timedelta(seconds=0.3))
    monkeypatch.setattr(WebhookConnector, "in_flight_seconds", 0)
    with Crew(tmp_path, sweep_every=A_WHILE / 10) as crew:
        yield crew


@pytest.fixture
def campaign(shop, receiver):
    """Three coupons, for a receiver that applies whatever it gets."""
    connect(shop, receiver, after_lost_reply="ask")
    snapshot = many_lapsed(shop, 3)
    work()
    return shop.propose(snapshot)


def has_ended():
    return not Execution.objects.filter(finished_at=None).exists()


def assert_each_once(receiver, count=3):
    eventually(has_ended)
    receipts = Receipt.objects.filter(status="committed")
    assert receiver.applied == {receipt.key: 1 for receipt in receipts}
    budget = budgets.standing("offers", "USD")
    assert (len(receipts), budget.reserved_minor, budget.spent_minor) == (count, 0, 500 * count)


def assert_some_twice(receiver):
    eventually(lambda: max(receiver.applied.values(), default=0) > 1)


def fault(owner, name, number, *, after=False):
    """The worker sends itself the signal, the first time that it calls `owner.name`."""

    def install():
        real = getattr(owner, name)

        def faulty(*arguments, **options):
            setattr(owner, name, real)
            result = real(*arguments, **options) if after else None
            os.kill(os.getpid(), number)
            return result if after else real(*arguments, **options)

        setattr(owner, name, faulty)

    return install


def remove_the_lock(monkeypatch):
    monkeypatch.setattr(audit, "locked", lambda *locks: nullcontext())


@with_and_without_guard
def test_forty_approvals_against_a_budget_for_five(shop, crew, monkeypatch, guarded):
    snapshot = many_lapsed(shop, 1)
    proposals = [shop.propose(snapshot, coupon(2000)) for _ in range(40)]
    start, checked, answers = FORKING.Barrier(40), FORKING.Barrier(6), FORKING.SimpleQueue()
    require_budget = budgets.require_budget

    def check_and_linger(*arguments):
        """Gives five rivals time to pass the same check, if nothing keeps them out."""
        standing = require_budget(*arguments)
        with suppress(threading.BrokenBarrierError):
            checked.wait(A_WHILE if guarded else 20)
        checked.abort()
        return standing

    def approve(proposal):
        answer = "crashed"
        try:
            start.wait()
            answer = shop.approve(proposal).status
        except Refusal as refusal:
            answer = refusal.code
        finally:
            answers.put(answer)

    monkeypatch.setattr(budgets, "require_budget", check_and_linger)
    if not guarded:
        remove_the_lock(monkeypatch)
        monkeypatch.setattr(approval, "record", lambda *_, **__: None)
    for proposal in proposals:
        crew.fork(lambda proposal=proposal: approve(proposal))
    said = sorted(answers.get() for _ in proposals)

    if guarded:
        assert said == ["budget_exceeded"] * 35 + ["queued"] * 5
        crew.worker()
        eventually(has_ended)
        assert (Coupon.objects.count(), budgets.standing("offers", "USD").spent_minor) == (
            5,
            10_000,
        )
    else:
        assert budgets.standing("offers", "USD").reserved_minor > 10_000


@with_and_without_guard
def test_every_task_delivered_twice(shop, campaign, receiver, crew, monkeypatch, guarded):
    def slowly(event):
        deadline = time.monotonic() + (A_WHILE if guarded else 8)
        while len(receiver.requests) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        return 200

    send = jobs._send
    monkeypatch.setattr(jobs, "_send", lambda job: [send(job), send(job)])
    if not guarded:  # The lease.
        monkeypatch.setattr(leases, "unleased", Q)
        monkeypatch.setattr(leases.Lease, "held_row", lambda it: Job.objects.filter(pk=it.job.pk))
    receiver.script(slowly)
    shop.approve(campaign)
    crew.worker()
    eventually(lambda: receiver.requests)
    jobs._send(
        Job.objects.get(queue="executions")
    )  # The first worker may have fetched both copies.
    crew.worker()
    crew.scheduler()
    (assert_each_once if guarded else assert_some_twice)(receiver)


@with_and_without_guard
def test_no_task_delivered_at_all(shop, campaign, receiver, crew, monkeypatch, guarded):
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "_send", lambda job: None)
        shop.approve(campaign)
    crew.worker()
    if guarded:  # The sweeper.
        crew.scheduler()
        assert_each_once(receiver)
    else:
        time.sleep(A_WHILE)
        assert Execution.objects.get().status == "queued"


@with_and_without_guard
def test_the_broker_restarted_empty(shop, campaign, receiver, crew, guarded):
    second, restarted = shop.propose(campaign.snapshot), threading.Event()
    receiver.script(lambda event: restarted.wait(8) and 200)
    first = shop.approve(campaign)
    crew.worker()
    if guarded:  # The sweeper.
        crew.scheduler()
    eventually(lambda: receiver.requests)
    shop.approve(second)
    crew.restart_broker_empty()
    restarted.set()
    if guarded:
        assert_each_once(receiver, 6)
    else:
        eventually(Execution.objects.filter(pk=first.pk, status="committed").exists)
        time.sleep(A_WHILE)
        assert Execution.objects.get(proposal=second).status == "queued"


@with_and_without_guard
@pytest.mark.parametrize("moment", ["before the call", "after the call", "before the commit"])
def test_a_worker_killed(shop, campaign, receiver, crew, monkeypatch, moment, guarded):
    kill = {
        "before the call": fault(outbound, "request", signal.SIGKILL),
        "after the call": fault(outbound, "request", signal.SIGKILL, after=True),
        "before the commit": fault(ExecutionLedger, "close", signal.SIGKILL, after=True),
    }[moment]
    shop.approve(campaign)
    victim = crew.worker(kill)
    victim.join(60)
    assert victim.exitcode == -signal.SIGKILL
    assert set(Receipt.objects.values_list("status", flat=True)) == {"sending"}

    if not guarded:  # The look-up. Any guess in its place is wrong at one of these moments.
        guess = Done() if moment == "before the call" else Absent()
        monkeypatch.setattr(WebhookConnector, "_find", lambda *_: guess)
    crew.worker()
    crew.scheduler()
    if guarded:
        assert_each_once(receiver)
    elif moment == "before the call":
        eventually(has_ended)
        assert (Execution.objects.get().committed, receiver.applied) == (3, {})
    else:
        assert_some_twice(receiver)


@with_and_without_guard
def test_a_worker_killed_before_the_commit_of_local_coupons(shop, crew, monkeypatch, guarded):
    shop.approve(shop.propose(many_lapsed(shop, 3)))
    with monkeypatch.context() as patch:
        if not guarded:  # And with it, the transaction.
            remove_the_lock(patch)
        crew.worker(fault(executor, "record_outcomes", signal.SIGKILL)).join(60)
    assert (Receipt.objects.count(), Coupon.objects.count()) == (0, 0 if guarded else 3)
    crew.worker()
    crew.scheduler()
    eventually(has_ended)
    assert (Receipt.objects.count(), Coupon.objects.count()) == (3, 3)


@with_and_without_guard
def test_a_lease_that_lapses_during_a_call(shop, campaign, receiver, crew, time_machine, guarded):
    def follow_the_clock():
        """Once it is woken, this worker sees the time that has passed for everyone else."""
        signal.signal(signal.SIGCONT, lambda *_: time_machine.move_to(later))
        if not guarded:  # The deadline for sending.
            outbound.require_time = lambda: None

    later = timezone.now() + timedelta(minutes=2)
    shop.approve(campaign)
    sleeper = crew.worker(follow_the_clock, fault(outbound, "request", signal.SIGSTOP))
    os.waitpid(sleeper.pid, os.WUNTRACED)
    time_machine.move_to(later)
    rival = crew.worker()
    scheduler = crew.scheduler()
    assert_each_once(receiver)

    for process in (rival, scheduler):
        process.kill()
        process.join()
    os.kill(sleeper.pid, signal.SIGCONT)
    if guarded:
        # The sleeper has got past its call once it has done the next job.
        shop.approve(shop.propose(campaign.snapshot))
        crew.scheduler()
        assert_each_once(receiver, 6)
    else:
        assert_some_twice(receiver)


def test_what_a_worker_on_another_machine_held_when_it_died_is_done_within_a_minute(
    shop, campaign, receiver, tmp_path, time_machine
):
    """With the product's own timings, on a clock that jumps from one sweep to the next."""
    with Crew(tmp_path) as crew:
        shop.approve(campaign)
        crew.worker(fault(outbound, "request", signal.SIGKILL, after=True)).join(60)
        Job.objects.update(holder="elsewhere:1")
        killed_at, sweep = timezone.now(), current_app.conf.beat_schedule["sweep"]
        for seconds in range(0, 60, int(sweep["schedule"])):
            time_machine.move_to(killed_at + timedelta(seconds=seconds), tick=False)
            if jobs.sweep():
                crew.fork(work).join(60)
    assert has_ended()
    assert_each_once(receiver)


def test_a_stuck_import_delays_no_execution(shop, campaign, receiver, crew):
    file = io.BytesIO(b"placed_at,total\n2026-01-01,5\n")
    source = upload(actor=COMMAND_LINE, store=shop.store(), kind="orders", file=file, name="a.csv")
    start_import(actor=COMMAND_LINE, source=source)
    importer = crew.worker(fault(jobs, "carry_out", signal.SIGSTOP), queue="imports")
    os.waitpid(importer.pid, os.WUNTRACED)
    shop.approve(campaign)
    crew.worker()
    assert_each_once(receiver)
    assert Import.objects.get(pk=source.pk).status == "queued"
