"""Reads and writes many rows of the tenant in scope, in the fastest way that each database has."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import connection, models

from tenants.base.scope import current_tenant_id
from tenants.database.columns import (
    Columns,
    column_names,
    column_type,
    from_database,
    model_field,
)
from tenants.database.staging import execute_staged

T = TypeVar("T")
Row = Sequence[Any]


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


class AnyOf(models.Lookup):
    """`IN` with a single parameter, however long the list. For text and integers."""

    lookup_name = "any_of"
    prepare_rhs = False

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        values = json.dumps(list(self.rhs))
        return f"{column} IN (SELECT value FROM json_each(%s))", [*params, values]

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        kind = column_type(self.lhs.output_field)
        return f"{column} = ANY(%s::{kind}[])", [*params, _array(self.rhs)]


def any_of(field: str, values: Iterable[int] | Iterable[str]) -> AnyOf:
    return AnyOf(models.F(field), list(values))


def find_rows(
    model: type[models.Model],
    fields: Sequence[str],
    key: str,
    values: Iterable[Any],
    *,
    store_id: int,
    blank: Sequence[str] = (),
) -> list[tuple[Any, ...]]:
    """`fields` of the store's rows whose `key` is one of `values`, by one index probe for each.

    Unlike `any_of`, this leaves the planner no choice. Its statistics say that a new store is
    empty, so it would read all of that store's rows for every batch of the store's first import.
    Only rows with no text in the `blank` fields are given.
    """
    if not (wanted := sorted(dict.fromkeys(values))):  # Unlike a set, it keeps sorted values so.
        return []
    table, columns, column = (
        model._meta.db_table,
        column_names(model, fields),
        column_names(model, [key]),
    )
    in_store = f"store_id = (SELECT {store_id:d}) AND tenant_id + 0 = {current_tenant_id():d}"
    matches = f"{column} = wanted.sought AND {in_store}"
    matches += "".join(f" AND coalesce({column_names(model, [name])}, '') = ''" for name in blank)
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute(
                f"SELECT {columns} FROM (SELECT value AS sought FROM json_each(%s)) wanted "
                f"CROSS JOIN {table} WHERE {matches}",
                [json.dumps(wanted)],
            )
        else:
            kind = column_type(model_field(model, key))
            # A batch of new order numbers usually lies in a gap, which a single probe shows.
            any_in_range = (
                f"(SELECT {column} FROM {table} WHERE {in_store} AND {column} >= "
                "(SELECT min(sought) FROM wanted) ORDER BY 1 LIMIT 1) "
                "<= (SELECT max(sought) FROM wanted)"
            )
            cursor.execute(
                f"WITH wanted (sought) AS (SELECT unnest(%s::{kind}[])) SELECT found.* FROM wanted,"
                f" LATERAL (SELECT {columns} FROM {table} WHERE {matches} OFFSET 0) found "
                f"WHERE {any_in_range if kind == 'varchar' else 'true'}",
                [_array(wanted)],
            )
        return from_database(model, fields, cursor.fetchall())


def commit_lazily() -> None:
    """For one of many large transactions, which would be done again if a power cut lost it whole.

    PostgreSQL does not wait for the disk: its next ordinary commit makes this one durable too.
    SQLite still does, but this connection now copies its log into the database less often.
    """
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL synchronous_commit = off")
        else:
            cursor.execute("PRAGMA wal_autocheckpoint = 20000")


def plan_for_bulk() -> None:
    """For this transaction: sort a batch in memory, and spend no time compiling its queries."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL work_mem = '64MB'; SET LOCAL jit = off")


def last_issued_id(model: type[models.Model]) -> int:
    """The highest id that the table has handed out, to any tenant."""
    if connection.vendor == "postgresql":
        sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))"
    else:
        sql = "SELECT max(seq) FROM sqlite_sequence WHERE name = %s"
    with connection.cursor() as cursor:
        cursor.execute(sql, [model._meta.db_table])
        return cursor.fetchone()[0] or 0


def reserve_ids(model: type[models.Model], count: int) -> Sequence[int]:
    """Ids for rows that this transaction is about to insert."""
    if not count:
        return []
    if connection.vendor == "sqlite":
        first = last_issued_id(model) + 1
        return range(first, first + count)
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT array_agg(nextval(s)) "
            "FROM CAST(pg_get_serial_sequence(%s, 'id') AS regclass) s, generate_series(1, %s)",
            [model._meta.db_table, count],
        )
        return list(cursor.fetchone()[0])


def insert_rows(
    model: type[models.Model], fields: Sequence[str], rows: Sequence[Row], **shared: Any
) -> None:
    """Inserts `rows` of `fields`, each with the `shared` values too. Needs a transaction."""
    if rows:
        insert_columns(model, dict(zip(fields, zip(*rows, strict=True), strict=True)), **shared)


def insert_columns(model: type[models.Model], columns: Columns, **shared: Any) -> None:
    """`insert_rows`, for values that are already held field by field."""
    first, *others = columns
    if not columns[first]:
        return
    # Most columns of a batch hold one value throughout, which need be sent only once.
    shared |= {name: columns[name][0] for name in others if _is_constant(columns[name])}
    varying = {name: column for name, column in columns.items() if name not in shared}
    shared_columns, shared_values = _shared(model, shared)
    # OR FAIL leaves undoing to the transaction, which saves SQLite a journal for each statement.
    insert = "INSERT OR FAIL" if connection.vendor == "sqlite" else "INSERT"
    sql = (
        f"{insert} INTO {model._meta.db_table} ({shared_columns}, {column_names(model, varying)}) "
        f"SELECT {_marks(shared_values)}, * FROM {{staged}}"
    )
    execute_staged(sql, shared_values, model, varying)


def insert_plain(model: type[models.Model], columns: Columns) -> None:
    """Inserts text, integers and booleans with no null among them. The rows name their tenant.

    One transaction may call it any number of times. With `insert_columns`, PostgreSQL would run
    out of locks, since it keeps those of each temporary table until the commit.
    """
    insert = f"INTO {model._meta.db_table} ({column_names(model, columns)}) SELECT * FROM"
    if connection.vendor == "sqlite":
        execute_staged(f"INSERT OR FAIL {insert} {{staged}}", [], model, columns)
        return
    arrays = ", ".join(f"%s::{column_type(model_field(model, name))}[]" for name in columns)
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT {insert} unnest({arrays})", list(map(_array, columns.values())))


def update_rows(model: type[models.Model], fields: Sequence[str], rows: Sequence[Row]) -> None:
    """Each row is a primary key followed by the new values of `fields`. Needs a transaction.

    A row that has those values already is not written.
    """
    if not rows:
        return
    latest = {row[0]: row for row in rows}.values()
    columns = dict(zip(["id", *fields], zip(*latest, strict=True), strict=True))
    table, names = model._meta.db_table, column_names(model, fields)
    new = ", ".join(f"staged.column{number}" for number in range(2, len(fields) + 2))
    is_not, row = ("IS NOT", "") if connection.vendor == "sqlite" else ("IS DISTINCT FROM", "ROW")
    sql = (
        f"UPDATE {table} SET ({names}) = {row}({new}) FROM {{staged}} WHERE id = staged.column1 "
        f"AND tenant_id + 0 = {current_tenant_id():d} AND ({names}) {is_not} ({new})"
    )
    execute_staged(sql, [], model, columns)


def insert_from(
    model: type[models.Model],
    fields: Sequence[str],
    source: models.QuerySet[Any, Any],
    **shared: Any,
) -> int:
    """INSERT ... SELECT. `source` is a `values_list` in the order of `fields`."""
    try:
        select, params = source.query.sql_with_params()
    except EmptyResultSet:
        return 0
    shared_columns, shared_values = _shared(model, shared)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({shared_columns}, {column_names(model, fields)}) "
            f"SELECT {_marks(shared_values)}, source.* FROM ({select}) source",
            [*shared_values, *params],
        )
        return int(cursor.rowcount)


def delete_rows(rows: models.QuerySet[Any]) -> int:
    """One DELETE, without loading the rows or following their relations."""
    return rows._raw_delete(rows.db) or 0


def _is_constant(column: Sequence[Any]) -> bool:
    first = column[0]
    is_plain = first is None or isinstance(first, str | int)
    return is_plain and first == column[-1] and column.count(first) == len(column)


def _array(values: Sequence[Any]) -> str:
    """PostgreSQL's literal for an array. The driver takes ten times as long to write one."""
    texts = [str(value) for value in values if value is not None]
    if '"' in (joined := "".join(texts)) or "\\" in joined:
        texts = [text.replace("\\", "\\\\").replace('"', '\\"') for text in texts]
    return '{"' + '","'.join(texts) + '"}' if texts else "{}"


def _marks(values: Sequence[Any]) -> str:
    return ", ".join(["%s"] * len(values))


def _shared(model: type[models.Model], shared: dict[str, Any]) -> tuple[str, list[Any]]:
    shared = {**shared, "tenant_id": current_tenant_id()}
    values = [
        model_field(model, name).get_db_prep_save(v, connection) for name, v in shared.items()
    ]
    return column_names(model, shared), values
