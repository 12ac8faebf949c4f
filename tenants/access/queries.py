"""Looks up keys and members. This happens before any tenant is in scope."""

import hashlib

from tenants.access.models import ApiKey, Member
from tenants.accounts.models import User
from tenants.accounts.names import told_apart
from tenants.base.scope import all_tenants

# Every API request reads its key afresh, so a revoked one stops at once.
_KEYS_OF_ACTIVE_USERS = (
    ApiKey.objects.get_queryset()
    .filter(user__is_active=True)
    .only("tenant", "user", "role", "store_ids", "expires_at", "revoked_at")
)


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def active_key(secret: str) -> ApiKey | None:
    with all_tenants():
        key = _KEYS_OF_ACTIVE_USERS.one_with("secret_hash", hash_secret(secret))
    return key if key and key.status == "active" else None


def memberships_of(user: User) -> list[Member]:
    with all_tenants():
        members = Member.objects.filter(user=user).select_related("tenant")
        found = list(members.order_by("tenant__is_demo", "tenant__name", "tenant__slug"))
    told_apart(member.tenant for member in found)
    return found
