"""Imports in processes of their own, which are really killed and really run side by side."""

import json
import sqlite3
from contextlib import closing

import psycopg
import pytest

from orders.imports.pipeline import BATCH_ROWS
from tests.support.installation import eventually

ORDERS = 4 * BATCH_ROWS
CUSTOMERS = 997
EVERYTHING = (ORDERS, 150 * ORDERS, CUSTOMERS, ORDERS)
STORED = """
    SELECT count(*), sum(total_minor), (SELECT count(*) FROM orders_customer),
           (SELECT sum(purchases) FROM orders_purchasesummary)
    FROM orders_order
"""


def ask(installation, query):
    if (url := installation.env["DATABASE_URL"]).startswith("postgres"):
        database = psycopg.connect(url)
        database.execute("SELECT set_config('counterfoil.tenant', '1', false)")
    else:
        database = sqlite3.connect(next(installation.home.glob("*.sqlite3")))
    with closing(database):
        return database.execute(query).fetchone()


@pytest.fixture
def import_orders(installation, tmp_path):
    """The arguments of the command. Its customers have no id, so no index keeps them unique."""
    installation.migrate()
    installation.run("create_tenant", "acme", "--store", "A")
    path = tmp_path / "orders.csv"
    rows = (f"{n},p{n % CUSTOMERS}@example.test,2026-07-01,1.50\n" for n in range(ORDERS))
    path.write_text("order_id,email,placed_at,total\n" + "".join(rows))
    return "import_orders", path, "--tenant", "acme"


def test_a_killed_import_is_finished_by_the_same_command(installation, import_orders):
    process = installation.start(*import_orders)
    eventually(lambda: ask(installation, "SELECT sum(accepted) FROM orders_import")[0])
    process.kill()
    process.wait()
    assert ask(installation, "SELECT status FROM orders_import") == ("running",)

    report = installation.run(*import_orders)
    assert (report["rows"], report["accepted"]) == (ORDERS, ORDERS)
    assert report["totals_minor"] == {"USD": 150 * ORDERS}
    assert ask(installation, STORED) == EVERYTHING


def test_two_imports_at_once_create_no_customer_or_order_twice(installation, import_orders):
    processes = [installation.start(*import_orders, "--json") for _ in range(2)]
    reports = [json.loads(process.communicate(timeout=300)[0]) for process in processes]
    for name in ("accepted", "duplicates"):
        assert sum(report[name] for report in reports) == ORDERS
    assert ask(installation, STORED) == EVERYTHING
