import secrets
from collections.abc import Sequence
from datetime import datetime

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils import timezone

from tenants.access.logins import end_sessions
from tenants.access.models import ApiKey, Member
from tenants.access.passwords import password_link
from tenants.access.queries import hash_secret
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store, User
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, Refusal, invalid
from tenants.base.scope import current_tenant_id


def add_member(
    *, actor: Actor, email: str, role: Role, stores: Sequence[Store] = ()
) -> tuple[Member, bool]:
    """Works like `grant_access`, but refuses to change an existing member."""
    actor.require(Role.OWNER)
    with audited():
        if member := Member.objects.filter(user__email=_clean_email(email)).first():
            raise Conflict(
                "already_member",
                f"{member} is already a member, with the role {member.role}. Nothing was changed. "
                "An owner can use Change access on their page under Settings › Members.",
            )
        return grant_access(actor=actor, email=email, role=role, stores=stores)


def grant_access(
    *, actor: Actor, email: str, role: Role, stores: Sequence[Store] = ()
) -> tuple[Member, bool]:
    """Adds a member, or changes one. Also says whether the login itself is new.

    No stores means every store, later ones too.
    """
    actor.require(Role.OWNER)
    email = _clean_email(email)
    with audited():
        user = User.objects.filter(email=email).first()
        is_new_login = user is None
        user = user or User.objects.create_user(email)
        if user.invited_by_tenant_id not in (None, current_tenant_id()):
            raise _unconfirmed()
        member = Member.objects.filter(user=user).first() or Member(user=user)
        action = "member.changed" if member.pk else "member.added"
        was_manager = _manages(member)
        wanted = Member(role=role, store_ids=_store_ids(stores))
        if not (member.pk and member.covers(wanted)):
            actor.require_lasting()
        member.role, member.store_ids = wanted.role, wanted.store_ids
        if was_manager and not _manages(member):
            _require_another_manager(member)
        member.save()
        record(actor, action, member, user=user.pk, role=role, stores=member.store_ids)
        for key in ApiKey.objects.filter(user=user, revoked_at=None):
            if not member.covers(key):
                revoke_key(actor=actor, key=key)
    return member, is_new_login


def remove_member(*, actor: Actor, member: Member) -> None:
    actor.require(Role.OWNER)
    with audited():
        if _manages(member):
            _require_another_manager(member)
        for key in ApiKey.objects.filter(user=member.user, revoked_at=None):
            revoke_key(actor=actor, key=key)
        record(actor, "member.removed", member, user=member.user_id)
        member.delete()
        end_sessions(member.user)


def create_key(
    *,
    actor: Actor,
    email: str,
    role: Role,
    stores: Sequence[Store] = (),
    name: str = "",
    expires_at: datetime | None = None,
) -> tuple[ApiKey, str]:
    """Returns the key and its secret, which is not stored and cannot be shown again."""
    actor.require(Role.OWNER)
    expires_at = expires_at or actor.expires_at
    actor.require_lasting(expires_at)
    if expires_at and expires_at <= timezone.now():
        raise invalid("The key would already have expired. Choose a later time.")
    secret = f"cf_{secrets.token_urlsafe(32)}"
    with audited():
        member = Member.objects.filter(user__email=_clean_email(email)).first()
        if member is None:
            member, _ = add_member(actor=actor, email=email, role=role, stores=stores)
        key = ApiKey.objects.create(
            user=member.user,
            role=role,
            store_ids=_store_ids(stores),
            name=name[:100],
            prefix=secret[:9],
            secret_hash=hash_secret(secret),
            expires_at=expires_at,
        )
        record(actor, "key.created", key, user=key.user_id, role=role, stores=key.store_ids)
    return key, secret


def revoke_key(*, actor: Actor, key: ApiKey) -> None:
    actor.require(Role.OWNER)
    with audited():
        if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
            record(actor, "key.revoked", key)


def change_login(*, actor: Actor, user: User, is_active: bool, is_staff: bool) -> None:
    """Lets platform staff change a login. They cannot lock themselves out."""
    if user.pk == actor.user_id and not (is_active and is_staff):
        raise Conflict("last_staff", "You cannot take away your own access. Ask a colleague.")
    if is_staff and user.invited_by_tenant_id:
        raise _unconfirmed()
    with audited():
        User.objects.filter(pk=user.pk).update(is_active=is_active, is_staff=is_staff)
        if not is_active:
            end_sessions(user)  # Otherwise they would work again if the login were enabled.
        record(actor, "login.changed", user, is_active=is_active, is_staff=is_staff)


def issue_password_link(*, actor: Actor, user: User, origin: str | None = None) -> str:
    """Lets platform staff issue a link. The tenant that invited the login loses control of it."""
    with audited():
        if user.invited_by_tenant_id:
            user.invited_by_tenant_id = None
            user.set_unusable_password()  # This ends its sessions and its earlier links.
            user.save(update_fields=["invited_by_tenant_id", "password"])
        record(actor, "password_link.issued", user)
        return password_link(user, origin)


def _unconfirmed() -> Conflict:
    return Conflict(
        "login_unconfirmed",
        "Another tenant's owner set this login up, so it may not belong to that address. "
        "Its holder must first reset their password by mail, use single sign-on, or get a "
        "password link from the platform's staff.",
    )


def _clean_email(email: str) -> str:
    email = email.strip().lower()
    try:
        validate_email(email if len(email) <= 254 else "")
    except ValidationError:
        raise Refusal("invalid_email", f"“{email}” is not an e-mail address.") from None
    return email


def _store_ids(stores: Sequence[Store]) -> list[int] | None:
    return sorted({store.pk for store in stores}) or None


def _manages(member: Member) -> bool:
    return member.role == Role.OWNER and member.store_ids is None


def _require_another_manager(member: Member) -> None:
    if not any(_manages(other) for other in Member.objects.exclude(pk=member.pk)):
        raise Conflict("last_owner", "This is the only owner. Make someone else an owner first.")
