"""Reads and writes many rows of the tenant in scope, in the fastest way that each database has."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from itertools import chain, islice
from typing import Any, TypeVar

from django.core.exceptions import EmptyResultSet
from django.core.serializers.json import DjangoJSONEncoder
from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from psycopg.types.json import Jsonb

from tenants.base.scope import current_tenant_id

T = TypeVar("T")
Row = Sequence[Any]
Columns = Mapping[str, Sequence[Any]]

_SQLITE_ROWS_A_STATEMENT = 500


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
        kind = _type(self.lhs.output_field)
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
    table, columns, column = model._meta.db_table, _columns(model, fields), _columns(model, [key])
    in_store = f"store_id = (SELECT {store_id:d}) AND tenant_id + 0 = {current_tenant_id():d}"
    matches = f"{column} = wanted.sought AND {in_store}"
    matches += "".join(f" AND coalesce({_columns(model, [name])}, '') = ''" for name in blank)
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute(
                f"SELECT {columns} FROM (SELECT value AS sought FROM json_each(%s)) wanted "
                f"CROSS JOIN {table} WHERE {matches}",
                [json.dumps(wanted)],
            )
        else:
            kind = _type(_field(model, key))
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
        return _converted(model, fields, cursor.fetchall())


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


def reserve_ids(model: type[models.Model], count: int) -> Sequence[int]:
    """Ids for rows that this transaction is about to insert."""
    if not count:
        return []
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SELECT array_agg(nextval(s)) "
                "FROM CAST(pg_get_serial_sequence(%s, 'id') AS regclass) s, generate_series(1, %s)",
                [table, count],
            )
            return list(cursor.fetchone()[0])
        cursor.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = %s", [table])
        first = cursor.fetchone()[0] + 1
        return range(first, first + count)


def insert_rows(
    model: type[models.Model], fields: Sequence[str], rows: Sequence[Row], **shared: Any
) -> None:
    """Inserts `rows` of `fields`, each with the `shared` values too. Needs a transaction."""
    if rows:
        insert_columns(model, dict(zip(fields, zip(*rows, strict=True), strict=True)), **shared)


def insert_columns(
    model: type[models.Model],
    columns: Columns,
    *,
    once_sent: Callable[[], object] = lambda: None,
    **shared: Any,
) -> None:
    """`insert_rows`, for values that are already held field by field.

    `once_sent` is called when the rest of the work is the database's, and the interpreter is free.
    """
    first, *others = columns
    if not columns[first]:
        return
    # Most columns of a batch hold one value throughout, which need be sent only once.
    shared |= {name: columns[name][0] for name in others if _is_constant(columns[name])}
    varying = _adapted(model, {name: columns[name] for name in columns if name not in shared})
    shared_columns, shared_values = _shared(model, shared)
    into = f"INTO {model._meta.db_table} ({shared_columns}, {_columns(model, varying)})"
    select = f"SELECT {_marks(shared_values)}, *"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with _staged(cursor, model, varying):
                once_sent()
                cursor.execute(f"INSERT {into} {select} FROM staged", shared_values)
            return
        once_sent()
        limit = connection.connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
        size = min(_SQLITE_ROWS_A_STATEMENT, (limit - len(shared_values)) // len(varying))
        for rows in batches(zip(*varying.values(), strict=True), size):
            values = ", ".join([f"({_marks(rows[0])})"] * len(rows))
            # OR FAIL leaves undoing to the transaction, which saves a journal and half the time.
            cursor.execute(
                f"INSERT OR FAIL {into} {select} FROM (VALUES {values})",
                [*shared_values, *chain.from_iterable(rows)],
            )


def update_rows(model: type[models.Model], fields: Sequence[str], rows: Sequence[Row]) -> None:
    """Each row is a primary key followed by the new values of `fields`. Needs a transaction."""
    if not rows:
        return
    latest = {row[0]: row for row in rows}.values()
    columns = _adapted(model, dict(zip(["id", *fields], zip(*latest, strict=True), strict=True)))
    table, names = model._meta.db_table, [_columns(model, [name]) for name in fields]
    in_tenant = f"{table}.tenant_id + 0 = {current_tenant_id():d}"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            assignments = ", ".join(f"{name} = staged.{name}" for name in names)
            with _staged(cursor, model, columns):
                cursor.execute(
                    f"UPDATE {table} SET {assignments} FROM staged "
                    f"WHERE {table}.id = staged.id AND {in_tenant}"
                )
            return
        assignments = ", ".join(f"{name} = %s" for name in names)
        ids, *values = columns.values()
        cursor.executemany(
            f"UPDATE {table} SET {assignments} WHERE id = %s AND {in_tenant}",
            list(zip(*values, ids, strict=True)),
        )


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
            f"INSERT INTO {model._meta.db_table} ({shared_columns}, {_columns(model, fields)}) "
            f"SELECT {_marks(shared_values)}, source.* FROM ({select}) source",
            [*shared_values, *params],
        )
        return int(cursor.rowcount)


def delete_rows(rows: models.QuerySet[Any]) -> int:
    """One DELETE, without loading the rows or following their relations."""
    return rows._raw_delete(rows.db) or 0


@contextmanager
def _staged(cursor: Any, model: type[models.Model], columns: Columns) -> Iterator[None]:
    """Fills the temporary table `staged`, since row-level security refuses COPY into our own."""
    types = [_type(_field(model, name)) for name in columns]
    definitions = ", ".join(
        f"{_columns(model, [name])} {kind}" for name, kind in zip(columns, types, strict=True)
    )
    cursor.execute(f"CREATE TEMP TABLE staged ({definitions})")
    with connection.wrap_database_errors, cursor.copy("COPY staged FROM STDIN BINARY") as copy:
        copy.set_types(types)
        write_row = copy.write_row
        for row in zip(*columns.values(), strict=True):
            write_row(row)
    yield
    cursor.execute("DROP TABLE staged")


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


def _type(field: Any) -> str:
    """Without its length, since a cast to that would cut a value short instead of failing."""
    return str(field.cast_db_type(connection).partition("(")[0])


def _field(model: type[models.Model], name: str) -> Any:
    return model._meta.get_field(name)


def _columns(model: type[models.Model], fields: Iterable[str]) -> str:
    return ", ".join(connection.ops.quote_name(_field(model, name).column) for name in fields)


def _shared(model: type[models.Model], shared: dict[str, Any]) -> tuple[str, list[Any]]:
    shared = {**shared, "tenant_id": current_tenant_id()}
    values = [_field(model, name).get_db_prep_save(v, connection) for name, v in shared.items()]
    return _columns(model, shared), values


def _sqlite_moment(moment: datetime) -> str:
    utc = moment.astimezone(UTC)
    return utc.date().isoformat() + " " + utc.time().isoformat()


_encode_json = DjangoJSONEncoder().encode
_ADAPTERS: dict[str, dict[str, Callable[[Any], Any]]] = {
    "postgresql": {"JSONField": lambda value: Jsonb(value, _encode_json)},
    "sqlite": {
        "JSONField": _encode_json,
        "DateTimeField": _sqlite_moment,
        "DateField": date.isoformat,
        "DecimalField": str,
        "UUIDField": lambda uuid: uuid.hex,
    },
}


def _adapted(model: type[models.Model], columns: Columns) -> Columns:
    adapted, adapters = dict(columns), _ADAPTERS[connection.vendor]
    for name, column in columns.items():
        field = _field(model, name)
        if adapt := adapters.get(getattr(field, "target_field", field).get_internal_type()):
            adapted[name] = [value if value is None else adapt(value) for value in column]
    return adapted


def _converted(
    model: type[models.Model], fields: Sequence[str], rows: list[tuple[Any, ...]]
) -> list[tuple[Any, ...]]:
    """The values as the ORM would give them."""
    if not rows:
        return rows
    database = connections[DEFAULT_DB_ALIAS]  # `connection` is a proxy, too slow for each value.
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
    for at, name in enumerate(fields):
        column = _field(model, name).cached_col
        for convert in database.ops.get_db_converters(column) + column.get_db_converters(database):
            columns[at] = [v if v is None else convert(v, column, database) for v in columns[at]]
    return list(zip(*columns, strict=True))
