"""Reads one row by a unique column, and compiles the SQL once for as long as its queryset lives.

Compiling takes the ORM several times as long as the database takes to answer. Only the SQL is kept,
never a row. It is kept apart for everything that compiling reads: the scope, masks and time zone.
"""

from collections.abc import Hashable
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connections, models
from django.db.models.query import get_related_populators
from django.utils import timezone

from tenants.base.scope import ScopeError, scope_or_none
from tenants.database.masking import is_masked, mask_of

_MOST_STATEMENTS = 256  # for each queryset
_VALUE = object()


class _Placeholder(models.Expression):
    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (_VALUE,)


class _Statement:
    def __init__(self, queryset: Any, field: Any) -> None:
        if is_masked() and mask_of(field) and not field.primary_key:
            raise ScopeError(f"Finding a row by {field} would confirm a guess at hidden text.")
        query = queryset.filter(**{field.name: _Placeholder(field)}).order_by().query
        compiler = query.get_compiler(queryset.db)
        self._sql, self._params = compiler.as_sql()
        self._model, self._field = queryset.model, field
        select, own = compiler.select, compiler.klass_info["select_fields"]
        self._own = slice(own[0], own[-1] + 1)
        self._names = [column.target.attname for column, *_ in select[self._own]]
        self._converters = compiler.get_converters([column for column, *_ in select])
        self._related = get_related_populators(compiler.klass_info, select, queryset.db)  # type: ignore[call-arg]
        self._annotations = compiler.annotation_col_map

    def read(self, connection: Any, value: Any) -> Any:
        value = self._field.get_db_prep_value(self._field.get_prep_value(value), connection, True)
        with connection.cursor() as cursor:
            cursor.execute(self._sql, [value if each is _VALUE else each for each in self._params])
            row = list(cursor.fetchone() or ())
        if not row:
            return None
        for position, (converters, column) in self._converters.items():
            for convert in converters:
                row[position] = convert(row[position], column, connection)
        record = self._model.from_db(connection.alias, self._names, row[self._own])
        for related in self._related:
            related.populate(row, record)
        for name, position in self._annotations.items():
            setattr(record, name, row[position])
        return record


class Statements:
    """The compiled look-ups of one queryset, and of its unchanged copies."""

    def __init__(self) -> None:
        self._compiled: dict[Hashable, _Statement] = {}

    def __reduce__(self) -> Any:
        return Statements, ()

    def read(self, queryset: Any, column: str, value: Any) -> Any:
        """Returns None if there is no such row."""
        connection, zone = connections[queryset.db], timezone.get_current_timezone()
        key = (column, scope_or_none(), is_masked(), zone, connection.vendor)
        if not (statement := self._compiled.get(key)):
            try:
                statement = _Statement(queryset, queryset.model._meta.get_field(column))
            except EmptyResultSet:
                return None
            if len(self._compiled) >= _MOST_STATEMENTS:
                self._compiled.clear()
            self._compiled[key] = statement
        if record := statement.read(connection, value):
            models.prefetch_related_objects([record], *queryset._prefetch_related_lookups)
        return record
