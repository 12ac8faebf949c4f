"""Temporary tables, through which many rows reach one of ours in a single statement."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import connection, models

from tenants.database.columns import Columns, column_names, column_type, model_field

_SQLITE_ROWS_A_STATEMENT = 100


@contextmanager
def staged_in_postgresql(
    cursor: Any, model: type[models.Model], columns: Columns
) -> Iterator[None]:
    """Fills the temporary table `staged`, since row-level security refuses COPY into our own."""
    types = [column_type(model_field(model, name)) for name in columns]
    definitions = ", ".join(
        f"{column_names(model, [name])} {kind}" for name, kind in zip(columns, types, strict=True)
    )
    cursor.execute(f"CREATE TEMP TABLE staged ({definitions})")
    with connection.wrap_database_errors, cursor.copy("COPY staged FROM STDIN BINARY") as copy:
        copy.set_types(types)
        write_row = copy.write_row
        for row in zip(*columns.values(), strict=True):
            write_row(row)
    yield
    cursor.execute("DROP TABLE staged")


@contextmanager
def staged_in_sqlite(columns: list[Sequence[Any]]) -> Iterator[str]:
    """Fills a temporary table, so that the slow part is one statement and needs no interpreter."""
    width, database = len(columns), connection.connection
    table, row = f"temp.staged_{width}", f"({', '.join('?' * width)})"
    values: list[Any] = [None] * (width * len(columns[0]))
    for at, column in enumerate(columns):
        values[at::width] = column
    limit = database.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
    step = width * min(_SQLITE_ROWS_A_STATEMENT, limit // width)
    with connection.wrap_database_errors:
        database.execute(
            f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(f'c{at}' for at in range(width))})"
        )
        try:
            for start in range(0, len(values), step):
                some = values[start : start + step]
                rows = ", ".join([row] * (len(some) // width))
                database.execute(f"INSERT OR FAIL INTO {table} VALUES {rows}", some)
            yield table
        finally:
            if database.in_transaction:
                database.execute(f"DELETE FROM {table}")
