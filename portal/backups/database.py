"""Holds the SQL for backup and restore that differs between SQLite and PostgreSQL."""

# Table and column names here come from the models and the database, never from input.
# ruff: noqa: S608

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, models, transaction
from django.db.migrations.state import ProjectState

from portal.backups.archive import Row
from tenants.database.bulk import batches, last_issued_id

OWN_APPS = ("tenants", "orders", "agents")
Model = type[models.Model]

_PREFIXES = tuple(f"{app}_" for app in (*OWN_APPS, "auth", "django"))
_NOT_DATA = ("django_migrations", "django_content_type", "django_session", "auth_permission")
_AS_IN_JSON = (models.CharField, models.TextField, models.IntegerField, models.BooleanField)
_ROWS_A_STATEMENT = 200


@contextmanager
def one_moment() -> Iterator[None]:
    """Every query inside sees the database as it is now, and no writer waits."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if database.in_atomic_block:
        yield
        return
    database.ensure_connection()
    if database.vendor == "postgresql":
        with transaction.atomic():
            # This bypasses Django, whose statement that declares the tenant must not come first.
            database.connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            _ask("SELECT 1")
            yield
        return
    usual, database.transaction_mode = database.transaction_mode, "DEFERRED"
    try:
        with transaction.atomic():
            _ask("SELECT count(*) FROM sqlite_master")
            yield
    finally:
        database.transaction_mode = usual


def own_models(state: ProjectState) -> list[Model]:
    """Returns our models as they were in that migration state. They are not scoped."""
    found = [model for model in state.apps.get_models() if model._meta.app_label in OWN_APPS]
    return sorted(found, key=lambda model: model._meta.db_table)


def holds_data() -> bool:
    tables = (name for name in _own_tables() if name not in _NOT_DATA)
    return any(_ask(f"SELECT 1 FROM {_quoted(name)} LIMIT 1") for name in tables)


def drop_own_tables() -> None:
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for name in _own_tables():
            cursor.execute(f"DROP TABLE {_quoted(name)}{cascade}")


def defer_constraints() -> None:
    """A migration that adds a foreign key makes it immediate for the rest of the transaction."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET CONSTRAINTS ALL DEFERRED")


def insert(model: Model, rows: Iterable[Row]) -> int:
    """Inserts rows exactly as given. The ORM would overwrite `auto_now_add` columns."""
    database, fields, count = connections[DEFAULT_DB_ALIAS], model._meta.concrete_fields, 0

    def prepared(field: Any, value: Any) -> Any:
        if isinstance(field, _AS_IN_JSON) or (value is None and field.null):
            return value
        return field.get_db_prep_value(field.to_python(value), database)

    columns = ", ".join(_quoted(str(field.column)) for field in fields)
    marks = f"({', '.join(['%s'] * len(fields))})"
    with database.cursor() as cursor:
        for some in batches(rows, _ROWS_A_STATEMENT):
            cursor.execute(
                f"INSERT INTO {_quoted(model._meta.db_table)} ({columns}) "
                f"VALUES {', '.join([marks] * len(some))}",
                [prepared(field, row[field.attname]) for row in some for field in fields],
            )
            count += len(some)
    return count


def last_id(model: Model) -> int:
    """Returns the highest id ever used. The audit log names deleted rows, so none is reused."""
    if not isinstance(model._meta.pk, models.AutoField):
        return 0
    highest = models.QuerySet(model).aggregate(highest=models.Max("pk"))["highest"]
    return int(max(last_issued_id(model), highest or 0))


def continue_ids(model: Model, after: int) -> None:
    table = model._meta.db_table
    if connection.vendor == "postgresql":
        _ask("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", table, after)
    else:
        _ask("DELETE FROM sqlite_sequence WHERE name = %s", table)
        _ask("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", table, after)


def _own_tables() -> list[str]:
    return [name for name in connection.introspection.table_names() if name.startswith(_PREFIXES)]


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)


def _ask(sql: str, *values: Any) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return cursor.fetchone()
