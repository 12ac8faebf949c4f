"""Encrypts every stored secret again with the newest key, so that older keys can be dropped."""

from django.apps import apps

from tenants.accounts.actors import Actor
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict
from tenants.base.scope import all_tenants
from tenants.base.secrets import EncryptedField, decrypt, encrypt


def rotate_secrets(*, actor: Actor) -> int:
    """Re-encrypts all the secrets in one transaction, and returns how many there were."""
    count = 0
    with all_tenants(), audited():
        for model in apps.get_models():
            for name in (f.name for f in model._meta.fields if isinstance(f, EncryptedField)):
                rows = model._default_manager.filter(**{f"{name}__gt": ""})
                for pk, token in rows.select_for_update(no_key=True).values_list("pk", name):
                    try:
                        rows.filter(pk=pk).update(**{name: encrypt(decrypt(token))})
                    except Conflict as lost:
                        where = f"{model._meta.verbose_name} {pk}"
                        raise Conflict(lost.code, f"{lost.detail} It is in {where}.") from None
                    count += 1
        record(actor, "secrets.rotated", None, count=count)
    return count
