import uuid
from datetime import timedelta

import pytest
from celery import current_app
from django.utils import timezone

from tenants.jobs import services
from tenants.jobs.leases import LEASE_TIME, LeaseLost, claim
from tenants.jobs.services import (
    MAX_ATTEMPTS,
    RESEND_AFTER,
    JobKind,
    Postponed,
    deliver,
    enqueue,
    sweep,
)
from tenants.models import Job


def messages(queue):
    with current_app.connection_for_read() as broker, broker.SimpleQueue(queue) as waiting:
        return [waiting.get_nowait().payload[0] for _ in range(waiting.qsize())]


@pytest.fixture
def done():
    return []


@pytest.fixture
def kind(done):
    return JobKind("tests.job", uuid.uuid4().hex[:20], lambda lease: done.append(lease.target))


def test_the_message_is_sent_only_after_the_commit(shop, kind, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        job = enqueue(kind, uuid.uuid4())
        assert messages(kind.queue) == []
    assert messages(kind.queue) == [[shop.tenant.pk, str(job.pk)]]


def test_a_message_delivered_twice_does_the_work_once(shop, kind, done):
    job = enqueue(kind, uuid.uuid4())
    deliver(kind, shop.tenant.pk, str(job.pk))
    deliver(kind, shop.tenant.pk, str(job.pk))
    assert done == [job.target]


def test_the_sweeper_sends_a_lost_message_again(shop, kind, time_machine):
    job = enqueue(kind, uuid.uuid4())
    assert sweep() == 0
    time_machine.move_to(timezone.now() + RESEND_AFTER + timedelta(seconds=1))
    assert (sweep(), sweep()) == (1, 0)
    assert messages(kind.queue) == [[shop.tenant.pk, str(job.pk)]]


def test_a_job_is_taken_over_only_once_its_lease_has_lapsed(shop, kind, time_machine):
    job = enqueue(kind, uuid.uuid4())
    first = claim(job.pk)
    assert (claim(job.pk), sweep()) == (None, 0)
    time_machine.move_to(timezone.now() + LEASE_TIME + timedelta(seconds=1))
    assert sweep() == 1
    claim(job.pk).confirm()
    with pytest.raises(LeaseLost):
        first.confirm()


def test_jobs_that_take_turns_do_not_fill_the_queue_with_copies(shop, time_machine):
    """A round of them lasts longer than the sweeper waits, so it sends each of them again."""
    turns = []

    def take_a_turn(lease):
        turns.append(lease.target)
        time_machine.shift(RESEND_AFTER / 2)
        raise Postponed(timedelta())

    time_machine.move_to(timezone.now())
    kind = JobKind("tests.job", uuid.uuid4().hex[:20], take_a_turn)
    for _ in range(4):
        services._send(enqueue(kind, uuid.uuid4(), send=False))
    with current_app.connection_for_read() as broker, broker.SimpleQueue(kind.queue) as queue:
        while len(turns) < 24:
            message = queue.get(timeout=10)
            message.ack()
            arguments, options, _ = message.payload
            deliver(kind, *arguments, **options)
        assert queue.qsize() <= 8
        queue.clear()


def test_a_dead_workers_job_does_not_wait_for_the_queue(shop, kind, done, time_machine):
    orphan, first, second = (enqueue(kind, uuid.uuid4()) for _ in range(3))
    claim(orphan.pk)
    deliver(kind, shop.tenant.pk, str(first.pk))
    time_machine.move_to(timezone.now() + LEASE_TIME + timedelta(seconds=1))
    deliver(kind, shop.tenant.pk, str(second.pk))
    assert done == [first.target, second.target, orphan.target]


def test_work_that_keeps_failing_is_given_up(shop):
    tries, given_up = [], []

    def fail(lease):
        tries.append(lease.target)
        raise OSError

    kind = JobKind("tests.job", "runs", fail, give_up=given_up.append)
    job = enqueue(kind, uuid.uuid4())
    for _ in range(MAX_ATTEMPTS):
        with pytest.raises(OSError):  # noqa: PT011
            deliver(kind, shop.tenant.pk, str(job.pk))
    deliver(kind, shop.tenant.pk, str(job.pk))
    assert (len(tries), given_up) == (MAX_ATTEMPTS, [job.target])
    assert not Job.objects.exists()


def test_an_unreachable_broker_loses_nothing(
    shop, kind, monkeypatch, django_capture_on_commit_callbacks
):
    def refuse():
        raise ConnectionRefusedError

    monkeypatch.setattr(services.current_app._get_current_object(), "connection_for_write", refuse)
    with django_capture_on_commit_callbacks(execute=True):
        job = enqueue(kind, uuid.uuid4())
    assert Job.objects.get() == job


def test_pages_say_when_no_worker_is_taking_the_work(shop, kind, time_machine):
    browser = shop.browser()
    enqueue(kind, uuid.uuid4())
    assert "waiting for a worker" not in browser.get(shop.url).text
    time_machine.move_to(timezone.now() + timedelta(minutes=1))
    assert "waiting for a worker" in browser.get(shop.url).text
