from django.db import connection, models, transaction

from tenants.base.scope import all_tenants


def refresh_statistics(*tables: type[models.Model]) -> None:
    """Tells PostgreSQL's planner how large these tables have become, sooner than autovacuum."""
    if connection.vendor != "postgresql":
        return
    names = ", ".join(model._meta.db_table for model in tables)
    with all_tenants(), transaction.atomic(), connection.cursor() as cursor:
        # A sample of 3,000 rows, not 30,000, is enough to tell an index from a scan.
        cursor.execute("SET LOCAL default_statistics_target = 10")
        cursor.execute(f"ANALYZE (SKIP_LOCKED) {names}")
