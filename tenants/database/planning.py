"""Keeps SQLite from choosing the wrong index."""

from typing import Any

from django.db.models import QuerySet
from django.db.models.sql.where import WhereNode


class _Unindexed(WhereNode):
    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        sql, params = self.as_sql(compiler, connection)
        return f"+({sql})", params


def checked_last(rows: QuerySet[Any]) -> QuerySet[Any]:
    """The same rows, but only filters that are added afterwards can use an index on SQLite.

    It has no statistics, and takes a store to have ten rows. So it would rather read a whole
    store than look up a list of ids.
    """
    rows = rows.all()
    rows.query.where = WhereNode([_Unindexed([rows.query.where])])
    return rows
