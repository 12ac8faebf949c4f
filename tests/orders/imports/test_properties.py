"""What holds for any file. Each case imports one file on top of another."""

import pytest
from django.db import transaction

from orders.imports import pipeline
from orders.models import Order, QuarantinedRow
from tests.orders.imports.helpers import shop_facts
from tests.orders.imports.random_files import SHAPES, random_file
from tests.support.shop import command, stored_state

SEEDS = [0, pytest.param(2, marks=pytest.mark.slow)]
pytestmark = [pytest.mark.parametrize("shape", SHAPES), pytest.mark.parametrize("seed", SEEDS)]
SMALL_BATCH = 7


def two_files(shape, seed):
    return [random_file(shape, 2 * seed + n) for n in range(2)]


def test_the_rows_always_add_up(shop, shape, seed):
    for file in two_files(shape, seed):
        before = set(Order.objects.values_list("pk", flat=True))
        source = shop.load(*file)
        assert source.rows + source.skipped["footer"] == 40
        assert source.quarantined == QuarantinedRow.objects.filter(source=source).count()
        created = Order.objects.exclude(pk__in=before)
        assert source.orders_created == len(created)
        assert source.totals_minor.get("USD", 0) == sum(order.total_minor for order in created)


def test_importing_twice_changes_nothing(shop, shape, seed):
    for file in two_files(shape, seed):
        shop.load(*file)
        before = stored_state("Import", "QuarantinedRow", "Job")
        again = shop.load(*file)
        assert (again.accepted, again.updated, again.customers_created) == (0, 0, 0)
        assert stored_state("Import", "QuarantinedRow", "Job") == before


def test_the_result_does_not_depend_on_the_batch_size(shop, shape, seed, monkeypatch):
    def result():
        with transaction.atomic():
            reports = [{**shop.load(*file).report(), "id": None} for file in two_files(shape, seed)]
            facts = shop_facts()
            transaction.set_rollback(True)
        return reports, facts

    in_one_batch = result()
    monkeypatch.setattr(pipeline, "BATCH_ROWS", SMALL_BATCH)
    assert result() == in_one_batch


def test_a_dry_run_gives_the_same_report_and_writes_nothing(
    shop, shape, seed, tmp_path, monkeypatch
):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", SMALL_BATCH)
    for text, kind in two_files(shape, seed):
        path = tmp_path / "file.csv"
        path.write_text(text)
        arguments = (f"import_{kind}", path, "--tenant", "acme", "--store", "A")
        before = stored_state()
        _, tried = command(*arguments, "--dry-run")
        assert stored_state() == before
        assert tried == {**command(*arguments)[1], "id": None, "status": "dry_run"}
