"""The floor: PostgreSQL's COPY of orders and lines that need no checking, matching or summaries."""

import tempfile
import time
from collections.abc import Iterable
from typing import IO

import psycopg

from benchmarks.orders_file import OrdersFile, sales

_TABLES = """
    CREATE TABLE bare_orders (
        id bigint PRIMARY KEY,
        number text NOT NULL UNIQUE,
        customer_id bigint NOT NULL,
        email text NOT NULL,
        placed_at timestamptz NOT NULL,
        total_minor bigint NOT NULL,
        status text NOT NULL
    );
    CREATE INDEX ON bare_orders (customer_id, placed_at);
    CREATE TABLE bare_lines (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        order_id bigint NOT NULL,
        number integer NOT NULL,
        sku text NOT NULL,
        product text NOT NULL,
        quantity numeric NOT NULL,
        price_minor bigint NOT NULL,
        UNIQUE (order_id, number)
    )
"""
_COPY_ORDERS = "COPY bare_orders FROM STDIN"
_COPY_LINES = "COPY bare_lines (order_id, number, sku, product, quantity, price_minor) FROM STDIN"


def copy_seconds(database_url: str, file: OrdersFile) -> float:
    """One transaction that copies the file's clean rows into empty tables with their indexes."""
    with (
        psycopg.connect(database_url, autocommit=True) as connection,
        tempfile.TemporaryFile() as orders,
        tempfile.TemporaryFile() as lines,
    ):
        for sale in sales(file.rows, has_lines=file.has_lines):
            facts = sale.customer, sale.email, sale.placed_at, sale.total_minor, sale.status
            _write(orders, (sale.number, f"#{sale.number}", *facts))
            for number, item in enumerate(sale.items, 1):
                _write(lines, (sale.number, number, *item))
        connection.execute(_TABLES)
        started = time.perf_counter()
        with connection.transaction():
            for statement, rows in ((_COPY_ORDERS, orders), (_COPY_LINES, lines)):
                rows.seek(0)
                with connection.cursor().copy(statement) as copy:
                    while block := rows.read(2**16):
                        copy.write(block)
        seconds = time.perf_counter() - started
        connection.execute("DROP TABLE bare_orders, bare_lines")
    return seconds


def _write(file: IO[bytes], row: Iterable[object]) -> None:
    file.write(("\t".join(map(str, row)) + "\n").encode())
