"""Checks that the database, the broker and the uploads folder are available."""

import logging
import os

from django.conf import settings
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor

from tenants.jobs.broker import broker_is_reachable

logger = logging.getLogger(__name__)

OK = "ok"
_migrated: set[str] = set()


def checks() -> dict[str, str]:
    return {
        "database": _database(),
        "broker": OK if broker_is_reachable() else "unavailable",
        "uploads": OK if os.access(settings.MEDIA_ROOT, os.W_OK) else "not_writable",
    }


def is_migrated() -> bool:
    migrations = MigrationExecutor(connection)
    return not migrations.migration_plan(migrations.loader.graph.leaf_nodes())


def _database() -> str:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
        # Reading the migrations is slow, and the code does not change while it runs.
        if connection.alias not in _migrated and not is_migrated():
            return "not_migrated"
    except Error as error:
        logger.warning("The database is unavailable: %s", error)
        return "unavailable"
    _migrated.add(connection.alias)
    return OK
