"""Writes the whole installation, as of one moment, in a form that either database can load."""

import zipfile
from pathlib import Path
from typing import IO, Any

from django.db import connection, models
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from orders.sales.search_index import TERM_TABLES
from portal.backups import database
from portal.backups.archive import MANIFEST, files_in, new_archive, new_file, write_table
from portal.backups.manifest import Manifest, Table, kept_folders
from portal.backups.secrets import count_unreadable
from tenants.accounts.actors import Actor
from tenants.audit.services import record
from tenants.base.refusals import Conflict, Refusal
from tenants.base.scope import all_tenants

_TRIES = 3


class _FileRemoved(Exception):
    """A file that the backup's rows may name was deleted, so the backup must start again."""


def back_up(*, actor: Actor, path: Path, overwrite: bool = False) -> dict[str, Any]:
    with all_tenants():
        loader = MigrationLoader(connection)
        applied = _applied(loader)
        with new_file(path, overwrite=overwrite) as file:
            manifest = _write_with_retries(file, loader, applied)
        summary = manifest.summary()
        unreadable = count_unreadable(database.own_models(loader.project_state(applied)))
        # Between an upgrade and its `migrate`, the code may not fit the audit log's table.
        if loader.graph.nodes.keys() <= loader.applied_migrations.keys():
            record(actor, "backup.made", None, rows=summary["rows"], files=summary["files"])
    return {
        "file": str(path),
        "bytes": path.stat().st_size,
        **summary,
        "unreadable_secrets": unreadable,
    }


def _applied(loader: MigrationLoader) -> list[tuple[str, str]]:
    applied = sorted(node for node in loader.applied_migrations if node[0] in database.OWN_APPS)
    if not applied:
        raise Refusal("not_migrated", "The database is not set up, so there is nothing to back up.")
    if set(applied) - loader.graph.nodes.keys():
        raise Conflict(
            "newer_release", "A newer release has migrated this database. Back it up with that one."
        )
    return applied


def _write_with_retries(
    file: IO[bytes], loader: MigrationLoader, applied: list[tuple[str, str]]
) -> Manifest:
    tables = database.own_models(loader.project_state(applied))
    for _ in range(_TRIES):
        file.seek(0)
        file.truncate()
        before = _stored_files()
        try:
            with database.one_moment(), new_archive(file) as archive:
                manifest = Manifest(
                    made_at=timezone.now(),
                    database=connection.vendor,
                    migrations=applied,
                    # A file is stored before its row commits, and removed after the row has gone.
                    files=_write_files(archive, before | _stored_files()),
                    tables={m._meta.db_table: _write_rows(archive, m) for m in tables},
                )
                archive.writestr(MANIFEST, manifest.model_dump_json(indent=1, exclude_none=True))
                return manifest
        except _FileRemoved:
            continue
    raise Conflict("files_changing", "Stored files kept being removed meanwhile. Try again.")


def _stored_files() -> dict[str, Path]:
    return {
        f"{name}/{path.relative_to(folder).as_posix()}": path
        for name, folder in kept_folders().items()
        for path in files_in(folder)
    }


def _write_files(archive: zipfile.ZipFile, files: dict[str, Path]) -> list[str]:
    try:
        for name, path in sorted(files.items()):
            archive.write(path, name)
    except FileNotFoundError:
        raise _FileRemoved from None
    return sorted(files)


def _write_rows(archive: zipfile.ZipFile, model: database.Model) -> Table:
    stored: Any = models.QuerySet(model).order_by("pk").values()
    # A restore makes the search terms again, in less time than it would take to read them.
    rows = (stored.none() if model._meta.db_table in TERM_TABLES else stored).iterator()
    return Table(
        columns=[field.attname for field in model._meta.concrete_fields],
        rows=write_table(archive, model._meta.db_table, rows),
        last_id=database.last_id(model),
    )
