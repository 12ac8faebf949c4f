"""Brings a new member in: by mail where there is any, else with a link to pass on."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings

from tenants.access.models import Member
from tenants.access.passwords import password_link
from tenants.access.services import add_member
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store, User
from tenants.audit.services import audited, record
from tenants.base.mail import Undelivered, send_letter
from tenants.base.rates import Rate
from tenants.base.scope import tenant_scope

# An owner chooses the recipients, so without a limit they could send anyone any amount of mail.
_INVITATIONS = Rate("invitations", 100, 3600)


@dataclass(frozen=True)
class Invitation:
    member: Member
    mailed: bool
    link: str | None = None


def invite_member(
    *, actor: Actor, email: str, role: Role, stores: Sequence[Store] = (), origin: str | None = None
) -> Invitation:
    """For a tenant's owner, who gets a link only for a new login that could not be mailed.

    Nothing shows that they pass it on to the right person, so no other tenant can add that login.
    """
    with audited():
        member, is_new_login = add_member(actor=actor, email=email, role=role, stores=stores)
        login = User.objects.filter(pk=member.user_id)
        if is_new_login:
            # Before the mail is tried, or another tenant could add it while that fails.
            login.update(invited_by_tenant_id=member.tenant_id)
    mailed = mail_invitation(actor=actor, member=member)
    if not is_new_login:
        return Invitation(member, mailed)
    with audited():
        if mailed:
            login.update(invited_by_tenant_id=None)
            return Invitation(member, mailed)
        record(actor, "password_link.issued", member.user)
        return Invitation(member, mailed, password_link(member.user, origin))


def mail_invitation(*, actor: Actor, member: Member) -> bool:
    """Says whether the mail server took it. Call this outside any transaction."""
    actor.require_manager()
    user = member.user
    if not settings.SENDS_MAIL or user.is_demo or _INVITATIONS.spend(member.tenant_id):
        return False
    context = {
        "member": member,
        "link": None if user.can_sign_in else password_link(user),
        "provider": settings.OIDC_ISSUER and settings.OIDC_NAME,
    }
    try:
        send_letter(user.email, "mail/invitation.txt", context)
    except Undelivered:
        return False
    with tenant_scope(member.tenant_id):
        record(actor, "invitation.sent", member, user=user.pk)
    return True
