"""Presents many rows to the database as a table, so that one statement can write them all."""

from collections.abc import Sequence
from typing import Any

from django.db import connection, models

from tenants.database.columns import Columns, column_type, for_database, model_field

# SQLite prepares a statement once for each number of rows, and takes longer the more there are.
_SQLITE_ROWS_A_STATEMENT = 100


def execute_staged(
    sql: str, values: Sequence[Any], model: type[models.Model], columns: Columns
) -> None:
    """Runs `sql`, in which `{staged}` is these rows as a table of `column1`, `column2` and so on.

    `values` are for the `%s` marks of `sql`, which must all stand before `{staged}`.
    """
    lists = list(for_database(model, columns).values())
    if connection.vendor == "postgresql":
        types = [column_type(model_field(model, name)) for name in columns]
        _in_postgresql(sql.format(staged="staged"), values, lists, types)
    else:
        _in_sqlite(sql.replace("%s", "?"), values, lists)


def _in_postgresql(
    sql: str, values: Sequence[Any], columns: list[Sequence[Any]], types: list[str]
) -> None:
    """The table is a temporary one, since row-level security refuses COPY into our own."""
    definitions = ", ".join(f"column{number} {kind}" for number, kind in enumerate(types, 1))
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TEMP TABLE staged ({definitions})")
        with connection.wrap_database_errors, cursor.copy("COPY staged FROM STDIN BINARY") as copy:
            copy.set_types(types)
            for row in zip(*columns, strict=True):
                copy.write_row(row)
        cursor.execute(sql, values)
        cursor.execute("DROP TABLE staged")


def _in_sqlite(sql: str, values: Sequence[Any], columns: list[Sequence[Any]]) -> None:
    width = len(columns)
    row, step = f"({', '.join('?' * width)})", width * _SQLITE_ROWS_A_STATEMENT
    cells: list[Any] = [None] * (width * len(columns[0]))
    for at, column in enumerate(columns):
        cells[at::width] = column
    with connection.cursor() as cursor, connection.wrap_database_errors:
        for start in range(0, len(cells), step):
            some = cells[start : start + step]
            staged = f"(VALUES {', '.join([row] * (len(some) // width))}) AS staged"
            cursor.connection.execute(sql.format(staged=staged), [*values, *some])
