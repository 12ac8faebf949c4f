"""Builds the tables as the backup's release had them, loads them, and then migrates on.

Up to the end of the load it is one transaction, so a restore that fails has lost nothing.
"""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.state import ProjectState
from django.utils import timezone

from agents.campaigns.standing import revoke_every_standing_approval
from agents.controls.write_stop import set_platform_write_stop
from orders.sales.search_index import TERM_TABLES, fill_indexes
from portal.backups import database
from portal.backups.archive import MANIFEST, files_in, new_file, read_table
from portal.backups.carry_over import CarryOver
from portal.backups.manifest import Manifest, kept_folders
from portal.backups.secrets import secrets_to_enter, under_own_key
from portal.reports.mailing import doubt_owed_reports
from tenants.accounts.actors import Actor
from tenants.accounts.models import Tenant
from tenants.audit.queries import verify_chain
from tenants.audit.services import record
from tenants.base.refusals import Conflict, Refusal
from tenants.base.scope import all_tenants
from tenants.database.guards import install_guards

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, ValidationError)


def restore(*, actor: Actor, path: Path, overwrite: bool = False) -> dict[str, Any]:
    with all_tenants():
        with _opened(path) as archive:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            targets, places = _newest_migrations(manifest), _places(manifest)
            reason = f"Restored from a backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC."
            carry_over = CarryOver.waiting()
            if database.holds_data():
                _prepare_to_replace(carry_over, overwrite=overwrite)
            with connection.constraint_checks_disabled(), transaction.atomic():
                database.drop_own_tables()
                state = MigrationExecutor(connection).migrate(targets)
                _load(archive, manifest, state)
                _hold_work(state, reason)
                connection.check_constraints()
                install_guards(using=DEFAULT_DB_ALIAS, apps=state.apps)
                _unpack(archive, places, overwrite=overwrite)
                carry_over.save()
        if overwrite:
            for stray in files_in(kept_folders()["uploads"]) - set(places.values()):
                stray.unlink()
        call_command("migrate", verbosity=0, skip_checks=True)
        set_platform_write_stop(actor=actor, stopped=True, reason=reason)
        record(actor, "backup.restored", None, made_at=manifest.made_at.isoformat())
        revoke_every_standing_approval(actor=actor)
        doubt_owed_reports()
        kept = carry_over.apply(actor)
        to_enter = secrets_to_enter()
    chains = map(verify_chain, [None, *Tenant.objects.all()])
    return {
        **manifest.summary(),
        "writes_stopped": True,
        **kept,
        "secrets_to_enter": to_enter,
        "audit_faults": [f"{c.tenant or 'The platform'}: {c.fault}" for c in chains if c.fault],
    }


def _prepare_to_replace(carry_over: CarryOver, *, overwrite: bool) -> None:
    if not overwrite:
        raise Conflict(
            "database_not_empty",
            "This database holds data. Restore into an empty one, or add --overwrite "
            "to replace every tenant and login in it.",
        )
    try:
        # The data may be an earlier release's, which this one can read only once it is migrated.
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
        carry_over.read_database()
    except DatabaseError as error:
        raise Conflict(
            "existing_data_unreadable",
            f"This database's erasures and opt-outs cannot be read, so they would be lost: {error}."
            " Restore into an empty database, and then repeat them.",
        ) from None


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile
            yield archive
    except OSError as error:
        raise Refusal("unreadable_file", f"{path} cannot be read: {error.strerror}.") from None
    except _DAMAGE:
        raise Refusal(
            "invalid_backup",
            f"{path} is damaged, or is not a backup that this release reads. Nothing was changed.",
        ) from None


def _newest_migrations(manifest: Manifest) -> list[tuple[str, str]]:
    graph, applied = MigrationLoader(None).graph, set(manifest.migrations)
    if applied - graph.nodes.keys():
        raise Conflict("newer_release", "A newer release made this backup. Upgrade, then restore.")
    earlier = {parent.key for node in applied for parent in graph.node_map[node].parents}
    return sorted(applied - earlier)


def _places(manifest: Manifest) -> dict[str, Path]:
    places = {}
    for name in manifest.files:
        folder, *rest = PurePosixPath(name).parts
        if ".." in rest or not rest:
            raise ValueError(name)
        places[name] = kept_folders()[folder].joinpath(*rest)
    return places


def _load(archive: zipfile.ZipFile, manifest: Manifest, state: ProjectState) -> None:
    found = {model._meta.db_table: model for model in database.own_models(state)}
    columns = {name: {f.attname for f in m._meta.concrete_fields} for name, m in found.items()}
    if columns != {name: set(table.columns) for name, table in manifest.tables.items()}:
        raise Conflict(
            "migrations_differ",
            "The backup's tables are not those that its migrations make here. Restore it with "
            "the code that made it. Nothing was changed.",
        )
    database.defer_constraints()
    for name, model in found.items():
        table = manifest.tables[name]
        models.QuerySet(model)._raw_delete(DEFAULT_DB_ALIAS)  # A migration may have added rows.
        rows = read_table(archive, name)
        if manifest.secrets_key:
            rows = under_own_key(model, rows, manifest.secrets_key)
        if database.insert(model, rows) != table.rows:
            raise ValueError(name)
        if table.last_id:
            database.continue_ids(model, table.last_id)
    if found.keys() >= TERM_TABLES:  # For an older backup, a migration will do this.
        fill_indexes(state.apps)


def _hold_work(state: ProjectState, reason: str) -> None:
    """Stops writes and clears leases in the load's transaction, before any worker can start."""
    models.QuerySet(state.apps.get_model("agents.PlatformWriteStop")).update_or_create(
        pk=1, defaults={"stopped": True, "reason": reason, "changed_at": timezone.now()}
    )
    models.QuerySet(state.apps.get_model("tenants.Job")).update(
        lease_token=None, lease_until=None, holder="", sent_at=None
    )


def _unpack(archive: zipfile.ZipFile, places: dict[str, Path], *, overwrite: bool) -> None:
    for name, place in places.items():
        if overwrite or not place.exists():
            place.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(name) as source, new_file(place, overwrite=True) as copy:
                shutil.copyfileobj(source, copy)
