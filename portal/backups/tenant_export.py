"""Everything that one tenant has stored, for a client who leaves. It holds no credentials."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.apps import apps
from django.utils import timezone

from orders.sales.models.search import SearchTerm
from portal.backups.archive import MANIFEST, files_in, new_archive, new_file, plain, write_table
from portal.backups.database import one_moment
from tenants.access.models import Member
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Tenant, User
from tenants.accounts.scoped import TenantModel
from tenants.audit.services import record
from tenants.base.scope import current_tenant_id
from tenants.base.secrets import EncryptedField
from tenants.lifecycle.services import files_folder


def export_tenant(*, actor: Actor, path: Path, overwrite: bool = False) -> dict[str, Any]:
    actor.require(Role.OWNER)
    tenants = Tenant.objects.filter(pk=current_tenant_id())
    sources: list[Any] = [
        tenants.values(),
        User.objects.filter(pk__in=Member.objects.values("user")).values("id", "email"),
        *(
            model.objects.values(*_without_credentials(model))
            for model in apps.get_models()
            if issubclass(model, TenantModel) and not issubclass(model, SearchTerm)
        ),
    ]
    tables, files = {}, 0
    with new_file(path, overwrite=overwrite) as file, one_moment(), new_archive(file) as archive:
        for stored in sorted(files_in(files_folder(current_tenant_id()))):
            with suppress(FileNotFoundError):
                archive.write(stored, f"uploads/{stored.name}")
                files += 1
        for rows in sources:
            name = rows.model._meta.db_table
            tables[name] = write_table(archive, name, rows.order_by("pk").iterator())
        about = {"tenant": tenants.get().slug, "made_at": timezone.now(), "files": files}
        manifest = {"format": "counterfoil-tenant-1", **about, "tables": tables}
        archive.writestr(MANIFEST, json.dumps(manifest, default=plain, indent=1))
    record(actor, "tenant.exported", None, rows=sum(tables.values()), files=files)
    return {"file": str(path), **about, "rows": sum(tables.values())}


def _without_credentials(model: type[TenantModel]) -> list[str]:
    return [
        field.attname
        for field in model._meta.concrete_fields
        if not isinstance(field, EncryptedField) and field.name != "secret_hash"
    ]
