"""Invites a new member by mail or, if that is not possible, with a link to pass on."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings

from tenants.access.models import Member
from tenants.access.passwords import password_link
from tenants.access.services import add_member
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store, User
from tenants.audit.services import audited, record
from tenants.base.mail import Undelivered, send_template
from tenants.base.rates import Rate
from tenants.base.refusals import Conflict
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
    """Adds a member for an owner, who gets a link only for a new login that was not mailed.

    The owner could keep that link, so no other tenant can add the login.
    """
    with audited():
        member, is_new_login = add_member(actor=actor, email=email, role=role, stores=stores)
        login = User.objects.filter(pk=member.user_id)
        if is_new_login:
            # This is set before mailing, or another tenant could add the login while the mail
            # fails.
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


def invite_again(*, actor: Actor, member: Member, origin: str | None = None) -> Invitation:
    """Without mail, the owner gets a new link, but only for an unused login that they set up.

    No other tenant can have added such a login, so the link opens nothing but this tenant.
    """
    actor.require_lasting()
    if mail_invitation(actor=actor, member=member):
        return Invitation(member, mailed=True)
    with audited():
        # The row is locked, so that a password which is being set right now is not wiped.
        user = User.objects.select_for_update(no_key=True).get(pk=member.user_id)
        if user.can_sign_in or user.invited_by_tenant_id != member.tenant_id:
            raise Conflict(
                "mail_not_sent",
                "No mail could be sent, and this login is in use or was not set up here, so you "
                "cannot be shown its link. Ask the platform's staff for a password link.",
            )
        user.set_unusable_password()  # This ends its earlier links.
        user.save(update_fields=["password"])
        record(actor, "password_link.issued", user)
        return Invitation(member, mailed=False, link=password_link(user, origin))


def mail_invitation(*, actor: Actor, member: Member) -> bool:
    """Says whether the mail server took it. Call this outside any transaction."""
    actor.require(Role.OWNER)
    user = member.user
    if not settings.SENDS_MAIL or user.is_demo or _INVITATIONS.spend(member.tenant_id):
        return False
    context = {
        "member": member,
        "link": None if user.can_sign_in else password_link(user),
        "provider": settings.OIDC_ISSUER and settings.OIDC_NAME,
    }
    try:
        send_template(user.email, "mail/invitation.txt", context)
    except Undelivered:
        return False
    with tenant_scope(member.tenant_id):
        record(actor, "invitation.sent", member, user=user.pk)
    return True
