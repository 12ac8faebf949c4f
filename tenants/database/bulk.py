"""Writes many rows of the tenant in scope at once, in the fastest way that each database has."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date
from itertools import islice
from typing import Any, TypeVar

from django.core.exceptions import EmptyResultSet
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, models

from tenants.base.scope import current_tenant_id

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
        kind = self.lhs.output_field.cast_db_type(connection).partition("(")[0]
        return f"{column} = ANY(%s::{kind}[])", [*params, list(self.rhs)]


def any_of(field: str, values: Iterable[int] | Iterable[str]) -> AnyOf:
    return AnyOf(models.F(field), list(values))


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
    if not rows:
        return
    table = model._meta.db_table
    shared_columns, shared_values = _shared(model, shared)
    own_columns = _columns(model, fields)
    insert = f"INSERT INTO {table} ({shared_columns}, {own_columns})"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            marks = ", ".join(["%s"] * (len(shared_values) + len(fields)))
            constant = [[value] * len(rows) for value in shared_values]
            values = zip(*constant, *_adapted_columns(model, fields, rows), strict=True)
            cursor.executemany(f"{insert} VALUES ({marks})", values)  # type: ignore[arg-type]
            return
        # Row-level security refuses COPY into the table itself.
        cursor.execute(f"CREATE TEMP TABLE staged AS SELECT {own_columns} FROM {table} LIMIT 0")
        with connection.wrap_database_errors, cursor.copy("COPY staged FROM STDIN") as copy:
            for row in zip(*_adapted_columns(model, fields, rows), strict=True):
                copy.write_row(row)
        marks = ", ".join(["%s"] * len(shared_values))
        cursor.execute(f"{insert} SELECT {marks}, * FROM staged", shared_values)
        cursor.execute("DROP TABLE staged")


def update_rows(model: type[models.Model], fields: Sequence[str], rows: Sequence[Row]) -> None:
    """Each row is a primary key followed by the new values of `fields`."""
    if not rows:
        return
    assignments = ", ".join(f"{_columns(model, [name])} = %s" for name in fields)
    ids, *values = _adapted_columns(model, ["id", *fields], rows)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {model._meta.db_table} SET {assignments} "
            f"WHERE id = %s AND tenant_id = {current_tenant_id():d}",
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
    marks = ", ".join(["%s"] * len(shared_values))
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({shared_columns}, {_columns(model, fields)}) "
            f"SELECT {marks}, source.* FROM ({select}) source",
            [*shared_values, *params],
        )
        return int(cursor.rowcount)


def delete_rows(rows: models.QuerySet[Any]) -> int:
    """One DELETE, without loading the rows or following their relations."""
    return rows._raw_delete(rows.db) or 0


def _field(model: type[models.Model], name: str) -> Any:
    return model._meta.get_field(name)


def _columns(model: type[models.Model], fields: Iterable[str]) -> str:
    return ", ".join(connection.ops.quote_name(_field(model, name).column) for name in fields)


def _shared(model: type[models.Model], shared: dict[str, Any]) -> tuple[str, list[Any]]:
    shared = {**shared, "tenant_id": current_tenant_id()}
    values = [_field(model, name).get_db_prep_save(v, connection) for name, v in shared.items()]
    return _columns(model, shared), values


_JSON_ADAPTER: dict[str, Callable[[Any], Any]] = {"JSONField": DjangoJSONEncoder().encode}
_SQLITE_ADAPTERS: dict[str, Callable[[Any], Any]] = {
    **_JSON_ADAPTER,
    "DateTimeField": lambda moment: str(moment.astimezone(UTC))[:-6],
    "DateField": date.isoformat,
    "DecimalField": str,
    "UUIDField": lambda uuid: uuid.hex,
}


def _adapted_columns(
    model: type[models.Model], fields: Sequence[str], rows: Sequence[Row]
) -> list[Sequence[Any]]:
    adapters = _SQLITE_ADAPTERS if connection.vendor == "sqlite" else _JSON_ADAPTER
    columns: list[Sequence[Any]] = []
    for name, column in zip(fields, zip(*rows, strict=True), strict=True):
        field = _field(model, name)
        adapt = adapters.get(getattr(field, "target_field", field).get_internal_type())
        columns.append([v if v is None else adapt(v) for v in column] if adapt else column)
    return columns
