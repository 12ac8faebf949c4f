from typing import Any

from django.db import transaction

from tenants.base.scope import all_tenants
from tenants.database.append_only import lift_append_only


class FlushPastGuards:
    """Lets `manage.py flush` and Django's test cases empty the whole database.

    Flushing ends with `post_migrate`, which puts the guards back.
    """

    connection: Any

    def execute_sql_flush(self, sql_list: Any) -> None:
        with all_tenants(), transaction.atomic(using=self.connection.alias):
            lift_append_only(self.connection)
            super().execute_sql_flush(sql_list)  # type: ignore[misc]
