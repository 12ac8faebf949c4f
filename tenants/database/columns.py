"""A model's columns in raw SQL: names, types, and values on the way in and out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time
from itertools import repeat
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from psycopg.types.json import Jsonb

Columns = Mapping[str, Sequence[Any]]
Adapter = Callable[[Sequence[Any]], list[Any]]


def column_type(field: Any) -> str:
    """Without its length, since a cast to that would cut a value short instead of failing."""
    return str(field.cast_db_type(connection).partition("(")[0])


def model_field(model: type[models.Model], name: str) -> Any:
    return model._meta.get_field(name)


def column_names(model: type[models.Model], fields: Iterable[str]) -> str:
    return ", ".join(connection.ops.quote_name(model_field(model, name).column) for name in fields)


def _each(adapt: Callable[[Any], Any]) -> Adapter:
    return lambda values: list(map(adapt, values))


def _sqlite_days(days: Sequence[date]) -> list[str]:
    texts = {day: date.isoformat(day) for day in set(days)}
    return list(map(texts.__getitem__, days))


def _sqlite_moments(moments: Sequence[datetime]) -> list[str]:
    utc = list(map(datetime.astimezone, moments, repeat(UTC)))
    days, times = _sqlite_days(list(map(datetime.date, utc))), map(datetime.time, utc)
    return list(map(" ".join, zip(days, map(time.isoformat, times), strict=True)))


_encode_json = DjangoJSONEncoder().encode
_ADAPTERS: dict[str, dict[str, Adapter]] = {
    "postgresql": {"JSONField": _each(lambda value: Jsonb(value, _encode_json))},
    "sqlite": {
        "JSONField": _each(_encode_json),
        "DateTimeField": _sqlite_moments,
        "DateField": _sqlite_days,
        "DecimalField": _each(str),
        "UUIDField": _each(lambda uuid: uuid.hex),
    },
}


def for_database(model: type[models.Model], columns: Columns) -> Columns:
    adapted, adapters = dict(columns), _ADAPTERS[connection.vendor]
    for name, column in columns.items():
        field = model_field(model, name)
        if adapt := adapters.get(getattr(field, "target_field", field).get_internal_type()):
            given = [value for value in column if value is not None]
            adapted[name] = values = adapt(given)
            if len(given) < len(column):
                in_turn = iter(values)
                adapted[name] = [value if value is None else next(in_turn) for value in column]
    return adapted


def from_database(
    model: type[models.Model], fields: Sequence[str], rows: list[tuple[Any, ...]]
) -> list[tuple[Any, ...]]:
    """The values as the ORM would give them. Equal values are converted once, and are shared."""
    if not rows:
        return rows
    database = connections[DEFAULT_DB_ALIAS]  # `connection` is a proxy, too slow for each value.
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
    for at, name in enumerate(fields):
        column = model_field(model, name).cached_col
        for convert in database.ops.get_db_converters(column) + column.get_db_converters(database):
            converted = {v: convert(v, column, database) for v in set(columns[at]) - {None}}
            columns[at] = list(map(converted.get, columns[at]))
    return list(zip(*columns, strict=True))
