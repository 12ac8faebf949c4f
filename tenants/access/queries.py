"""Finding out who someone is comes before any tenant is in scope."""

import hashlib

from tenants.access.models import ApiKey, Member
from tenants.accounts.models import User
from tenants.base.scope import all_tenants


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def active_key(secret: str) -> ApiKey | None:
    with all_tenants():
        keys = ApiKey.objects.filter(secret_hash=hash_secret(secret), user__is_active=True)
        key = keys.select_related("user").first()
    return key if key and key.status == "active" else None


def memberships_of(user: User) -> list[Member]:
    with all_tenants():
        members = Member.objects.filter(user=user).select_related("tenant")
        return list(members.order_by("tenant__is_demo", "tenant__name"))
