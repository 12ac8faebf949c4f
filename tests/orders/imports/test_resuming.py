"""An import that stops at any point loses nothing, and loads nothing twice."""

from datetime import timedelta
from itertools import count

import pytest
from django.db import transaction
from django.utils import timezone

from orders.imports import pipeline, runner, services
from orders.imports.reading.conventions import Options
from orders.models import Import, Order, QuarantinedRow, Retraction
from tenants.accounts.actors import COMMAND_LINE
from tenants.jobs.leases import claim
from tenants.jobs.services import MAX_ATTEMPTS
from tenants.models import Job
from tests.orders.imports import random_files
from tests.orders.imports.helpers import shop_facts
from tests.support.shop import command, work

pytestmark = [pytest.mark.slow, pytest.mark.servers]


class Killed(BaseException):
    pass


class File:
    """A file of about four batches, and what importing it undisturbed gives."""

    def __init__(self, shop, folder, shape=random_files.orders):
        text, self.kind = random_files.random_file(shape, seed=0, rows=24)
        self.shop, self.path = shop, folder / "file.csv"
        self.path.write_text(text)
        self.batches = 0
        with transaction.atomic():
            self.load(lambda source: setattr(self, "batches", self.batches + 1))
            self.expected = result()
            transaction.set_rollback(True)

    def load(self, after_each_batch=lambda source: None):
        return services.import_now(
            actor=COMMAND_LINE,
            kind=self.kind,
            path=self.path,
            store=self.shop.store(),
            options=Options(),
            progress=after_each_batch,
        )

    def load_until_killed(self, after_batch=1):
        with pytest.raises(Killed):
            self.load(kill_on_call(after_batch))


def kill_on_call(number, otherwise=lambda *arguments, **more: None):
    calls = count(1)

    def call(*arguments, **more):
        if next(calls) == number:
            raise Killed
        return otherwise(*arguments, **more)

    return call


def result():
    held = QuarantinedRow.objects.order_by("line_number").values_list("line_number", "reason")
    return {**Import.objects.get().report(), "id": None}, list(held), shop_facts()


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", 6)
    monkeypatch.setattr(runner, "LARGEST_BATCH_CELLS", 0)


@pytest.fixture
def file(shop, tmp_path):
    return File(shop, tmp_path)


@pytest.mark.parametrize("shape", random_files.SHAPES)
def test_a_worker_finishes_an_import_that_was_killed_after_every_batch(shop, tmp_path, shape):
    file = File(shop, tmp_path, shape)
    assert file.batches > 2
    for _ in range(file.batches):
        file.load_until_killed()
    work()
    assert (result(), Job.objects.filter(task=runner.IMPORT_JOB.task).count()) == (file.expected, 0)


@pytest.mark.parametrize("shape", random_files.SHAPES)
@pytest.mark.parametrize("is_killed_again", [False, True])
def test_an_import_that_began_in_another_order_starts_again(
    shop, tmp_path, monkeypatch, shape, is_killed_again
):
    """Release 0.1.0 loaded a very large file customer by customer, and noted that as `shares`."""
    file = File(shop, tmp_path, shape)
    file.load_until_killed()
    began = Import.objects.get()
    Import.objects.update(reading={**began.reading, "shares": 2}, groups_done=began.groups_done + 3)
    if is_killed_again:
        monkeypatch.setattr(runner, "end_retraction", kill_on_call(1, runner.end_retraction))
        with pytest.raises(Killed):
            file.load()
    file.load()
    report, held, facts = result()
    # An opt-out outlives the undoing, so a record that has one is not created a second time.
    counts = ("accepted", "updated", "duplicates", "customers_created", "yeses_not_applied")
    free = dict.fromkeys(counts if file.kind == "customers" else ())
    assert (report | free, held, facts) == (file.expected[0] | free, *file.expected[1:])
    assert not Retraction.objects.filter(until=None).exists()


def test_a_batch_that_fails_before_its_commit_leaves_no_trace(file, monkeypatch):
    monkeypatch.setattr(Import, "count", kill_on_call(2, otherwise=Import.count))
    with pytest.raises(Killed):
        file.load()
    assert Order.objects.count() == Import.objects.get().orders_created > 0
    file.load()
    assert result() == file.expected


def test_an_import_killed_before_its_summaries_gets_them_on_resuming(file, monkeypatch):
    monkeypatch.setattr(runner, "refresh_summaries", kill_on_call(1, runner.refresh_summaries))
    with pytest.raises(Killed):
        file.load()
    work()
    assert result() == file.expected


def test_a_worker_that_has_lost_its_lease_writes_no_more(file):
    def take_over(source):
        Job.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
        rivals.append(claim(Job.objects.get(task=runner.IMPORT_JOB.task).pk))

    rivals = []
    assert (file.load(take_over).status, len(rivals)) == ("running", 1)
    runner.run_import(rivals[0])
    assert result() == file.expected


@pytest.mark.parametrize("through", ["command", "api", "admin"])
def test_an_import_that_the_workers_gave_up_on_can_be_resumed(shop, file, through):
    file.load_until_killed()
    Job.objects.update(attempts=MAX_ATTEMPTS)
    work()
    source = Import.objects.get()
    assert (source.status, source.code) == ("failed", "import_failed")

    if through == "command":
        file.load()
    elif through == "api":
        assert shop.api("operator").post(f"imports/{source.pk}/resume/").status_code == 202
    else:
        shop.browser("operator").post(f"{shop.url}orders/import/{source.pk}/resume/")
    work()
    assert result() == file.expected


def test_figures_say_when_an_import_of_their_store_is_running(shop, file):
    def is_running(store):
        printed = command("repeat_rate", "--tenant", "acme", "--store", store)[1]
        assert api.get("metrics/repeat-rate/", store=store).json() == printed
        return printed["import_running"]

    api = shop.api("viewer")
    file.load_until_killed()
    assert (is_running("A"), is_running("B")) == (True, False)
    work()
    assert not is_running("A")


def test_a_command_that_is_interrupted_says_how_to_finish(file, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    arguments = ("import_orders", file.path, "--tenant", "acme", "--store", "A")
    with monkeypatch.context() as patch:
        patch.setattr(runner, "refresh_summaries", interrupt)
        code, refusal = command(*arguments)
    assert (code, refusal["code"]) == (1, "interrupted")
    command(*arguments)
    assert result() == file.expected
