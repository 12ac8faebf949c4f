"""The floor: PostgreSQL's COPY of rows that need no checking, matching or summaries."""

import time
from pathlib import Path

import psycopg

from benchmarks.orders_file import sales

_TABLE = """
    CREATE TABLE bare (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        number text NOT NULL UNIQUE,
        customer_id bigint NOT NULL,
        email text NOT NULL,
        placed_at timestamptz NOT NULL,
        total_minor bigint NOT NULL,
        status text NOT NULL
    );
    CREATE INDEX ON bare (customer_id, placed_at)
"""
_COPY = "COPY bare (number, customer_id, email, placed_at, total_minor, status) FROM STDIN"


def write_clean_rows(path: Path, rows: int) -> None:
    with path.open("w") as file:
        file.writelines("\t".join(map(str, sale)) + "\n" for sale in sales(rows))


def copy_seconds(database_url: str, clean_rows: Path) -> float:
    """One COPY and its commit, into an empty table that already has its three indexes."""
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute(_TABLE)
        started = time.perf_counter()
        with clean_rows.open("rb") as file, connection.cursor().copy(_COPY) as copy:
            while block := file.read(2**16):
                copy.write(block)
        seconds = time.perf_counter() - started
        connection.execute("DROP TABLE bare")
    return seconds
