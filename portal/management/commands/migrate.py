from typing import Any

from django.core.management.commands import migrate

from tenants.base.scope import all_tenants


class Command(migrate.Command):
    """With no tenant in scope, row-level security would hide every row from a data migration."""

    def execute(self, *args: Any, **options: Any) -> Any:
        with all_tenants():
            return super().execute(*args, **options)
