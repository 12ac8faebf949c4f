from django.db import connection, models

from tenants.base.scope import all_tenants


def refresh_statistics(*tables: type[models.Model]) -> None:
    """Tells PostgreSQL's planner how large these tables have become, sooner than autovacuum."""
    if connection.vendor != "postgresql":
        return
    names = ", ".join(model._meta.db_table for model in tables)
    with all_tenants(), connection.cursor() as cursor:
        cursor.execute(f"ANALYZE (SKIP_LOCKED) {names}")
