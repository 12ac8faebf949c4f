"""Creates, renames and deletes tenants and their stores."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import transaction

from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store, Tenant
from tenants.accounts.names import LONGEST_NAME, clean_name, name_key
from tenants.accounts.queries import current_tenant
from tenants.accounts.scoped import TenantModel
from tenants.audit.services import audited, record
from tenants.base import tenant_cache
from tenants.base.money import check_currency
from tenants.base.refusals import Conflict, Refusal, invalid
from tenants.base.scope import all_tenants, tenant_scope
from tenants.base.time_zones import zone_names
from tenants.database.bulk import delete_rows
from tenants.database.locks import Lock


def create_tenant(
    *, actor: Actor, slug: str, name: str, currency: str, timezone: str, is_demo: bool = False
) -> Tenant:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,49}", slug):
        raise invalid(f"“{slug}” is not a slug. Use up to 50 small letters, digits and hyphens.")
    with all_tenants(), audited():
        if Tenant.objects.filter(slug=slug).exists():
            raise Conflict("tenant_exists", f"The tenant “{slug}” exists. Choose another slug.")
        tenant = Tenant.objects.create(
            slug=slug,
            name=clean_name(name.strip()[:LONGEST_NAME] or slug),
            currency=check_currency(currency),
            timezone=_check_timezone(timezone),
            is_demo=is_demo,
        )
        record(actor, "tenant.created", tenant)
        with tenant_scope(tenant.pk):
            record(actor, "tenant.created", tenant)
    return tenant


def add_store(
    *,
    actor: Actor,
    code: str,
    name: str,
    currency: str,
    timezone: str,
    auto_approve_up_to_minor: int = 0,
) -> Store:
    actor.require(Role.OWNER)
    if not re.fullmatch(r"\w([\w .-]{0,38}\w)?", code):
        raise invalid(f"“{code}” is not a store code. Use up to 40 letters, digits and hyphens.")
    with audited():
        if any(code.casefold() == store.code.casefold() for store in Store.objects.all()):
            raise Conflict("store_exists", f"The store “{code}” exists. Choose another code.")
        name = clean_name(name.strip()[:LONGEST_NAME] or code)
        _require_unused(code, Store.objects.all())
        _require_unused(name, Store.objects.all())
        store = Store.objects.create(
            code=code,
            name=name,
            currency=check_currency(currency),
            timezone=_check_timezone(timezone),
            auto_approve_up_to_minor=auto_approve_up_to_minor,
        )
        record(actor, "store.added", store, currency=store.currency, timezone=store.timezone)
    return store


def rename_tenant(*, actor: Actor, name: str) -> Tenant:
    """Renames the tenant in scope. Its slug stays, and so does every address."""
    actor.require(Role.OWNER)
    name = clean_name(name)
    with audited():
        tenant = current_tenant()
        if tenant.name != name:
            tenant.name = name
            tenant.save(update_fields=["name"])
            record(actor, "tenant.renamed", tenant)
    return tenant


def rename_store(*, actor: Actor, store: Store, name: str) -> Store:
    """Its code stays, and files that call it by an earlier name are still read as its own."""
    actor.require(Role.OWNER)
    name = clean_name(name)
    with audited():
        store.refresh_from_db()
        if store.name != name:
            _require_unused(name, Store.objects.exclude(pk=store.pk))
            store.name, store.former_names = name, [old for old in store.names if old != name]
            store.save(update_fields=["name", "former_names"])
            record(actor, "store.renamed", store)
    return store


def delete_tenant(*, actor: Actor, tenant: Tenant) -> None:
    """Removes every row and file of the tenant. The platform's log keeps the fact."""
    tenant_id = tenant.pk
    with all_tenants(), audited():
        record(actor, "tenant.deleted", tenant)
        with tenant_scope(tenant_id), audited(Lock.SALES):
            # The tenant is deleted first, since only then do the triggers allow deleting its audit
            # log.
            delete_rows(Tenant.objects.filter(pk=tenant_id))
            for model in apps.get_models():
                if issubclass(model, TenantModel):
                    delete_rows(model.objects.all())
        folder = files_folder(tenant_id)
        transaction.on_commit(lambda: shutil.rmtree(folder, ignore_errors=True))
        transaction.on_commit(lambda: tenant_cache.clear(tenant_id))


def files_folder(tenant_id: int) -> Path:
    return Path(settings.MEDIA_ROOT, str(tenant_id))


def _require_unused(name: str, others: Iterable[Store]) -> None:
    for other in others:
        if name_key(name) in map(name_key, [other.code, *other.names]):
            raise Conflict(
                "store_name_taken",
                f"The store with the code “{other.code}” is or was called “{name}”, so a file "
                "that says so would go to the wrong store. Choose something else.",
            )


def _check_timezone(name: str) -> str:
    if name not in zone_names():
        raise Refusal(
            "unknown_timezone", f"“{name}” is not a time zone. Use a name such as Europe/London."
        )
    return name
