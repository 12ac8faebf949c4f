from typing import Any

from django.db import models


class DaysBetween(models.Func):
    """Whole days from the second date to the first.

    Subtracting dates in the ORM calls back into Python for every row on SQLite.
    """

    arity = 2
    arg_joiner = " - "
    template = "(%(expressions)s)"
    output_field = models.IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "(julianday(%(expressions)s))"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") - julianday(")
