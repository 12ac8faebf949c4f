"""Looks up keys and members. This happens before any tenant is in scope."""

import hashlib

from django.db.models.query import RawQuerySet

from tenants.access.models import ApiKey, Member
from tenants.accounts.models import User
from tenants.accounts.names import told_apart
from tenants.base.scope import all_tenants

# Every API request runs this query. It is raw SQL because the ORM takes longer to build it than the
# database takes to run it.
_KEY_OF_ACTIVE_USER = """
    SELECT k.* FROM tenants_apikey k JOIN tenants_user u ON u.id = k.user_id
    WHERE k.secret_hash = %s AND u.is_active
"""


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def active_key(secret: str) -> ApiKey | None:
    with all_tenants():
        keys: RawQuerySet[ApiKey] = RawQuerySet(
            _KEY_OF_ACTIVE_USER, ApiKey, params=(hash_secret(secret),)
        )
        key = next(iter(keys), None)
    return key if key and key.status == "active" else None


def memberships_of(user: User) -> list[Member]:
    with all_tenants():
        members = Member.objects.filter(user=user).select_related("tenant")
        found = list(members.order_by("tenant__is_demo", "tenant__name", "tenant__slug"))
    told_apart(member.tenant for member in found)
    return found
