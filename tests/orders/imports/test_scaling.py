"""No batch of a replay or a revert reads the whole table. SQLite counts the steps it takes."""

import pytest
from django.db import connection, transaction

from orders.imports import quarantine, revert
from orders.sales import undo
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.imports.helpers import table

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="It counts SQLite's steps.")


def fix_and_replay(source):
    means_paid = {"column": "status", "old": "squared away", "new": "paid"}
    rows = quarantine.replace_value(actor=COMMAND_LINE, source=source, **means_paid)
    assert quarantine.replay_rows(actor=COMMAND_LINE, rows=rows).keys() == {"replayed"}


def take_back(source):
    revert.revert_import(actor=COMMAND_LINE, source=source, in_worker=False)


@pytest.mark.parametrize("action", [fix_and_replay, take_back])
def test_six_times_the_rows_take_about_six_times_the_work(shop, monkeypatch, action):
    def steps(size):
        statuses = ["paid", "squared away"]
        rows = (f"{n},c{n},2026-07-01,{statuses[n % 2]},1.00" for n in range(size))
        ticks = []
        with transaction.atomic():
            source = shop.load(table("order_id,customer_id,placed_at,status,total", *rows))
            connection.connection.set_progress_handler(lambda: ticks.append(1), 100)
            action(source)
            connection.connection.set_progress_handler(None, 0)
            transaction.set_rollback(True)
        return len(ticks)

    monkeypatch.setattr(quarantine, "BATCH", 25)
    monkeypatch.setattr(undo, "BATCH", 25)
    assert steps(1200) < 7 * steps(200)
