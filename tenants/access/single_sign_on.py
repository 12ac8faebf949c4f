"""Finds the login for a provider's account. The provider creates no login and grants no access."""

from dataclasses import dataclass

from tenants.access.logins import record_own
from tenants.accounts.models import User
from tenants.audit.services import audited
from tenants.base.refusals import Forbidden
from tenants.base.scope import all_tenants


@dataclass(frozen=True)
class Identity:
    issuer: str
    subject: str
    verified_email: str  # blank unless the provider vouches for it


def login_of(identity: Identity) -> User:
    """Matches by address the first time, and then by subject, since addresses change hands."""
    with all_tenants(), audited():
        known = User.objects.filter(sso_issuer=identity.issuer, sso_subject=identity.subject)
        user = known.first() or _link(identity)
    if not user.is_active:
        raise _no_login()
    return user


def _link(identity: Identity) -> User:
    if not identity.verified_email:
        raise Forbidden(
            "sso_unverified",
            "The provider has not verified your e-mail address. Verify it there, and try again.",
        )
    logins = User.objects.filter(is_active=True, is_demo=False)
    # Lower-casing turns some other letters, such as the Kelvin sign, into ASCII ones.
    email = identity.verified_email
    user = logins.filter(email=email.lower() if email.isascii() else email).first()
    if user is None:
        raise _no_login()
    if user.sso_issuer == identity.issuer:
        raise Forbidden(
            "sso_other_account",
            "Another account at the provider signs in to this login. "
            "If yours replaces it, ask the platform's staff to reset your sign-in.",
        )
    if user.invited_by_tenant_id:
        # The owner who invited them may know the password, or still hold the link.
        user.invited_by_tenant_id = None
        user.set_unusable_password()
    user.sso_issuer, user.sso_subject = identity.issuer, identity.subject
    user.save(update_fields=["sso_issuer", "sso_subject", "invited_by_tenant_id", "password"])
    record_own(user, "single_sign_on.linked")
    return user


def _no_login() -> Forbidden:
    return Forbidden(
        "sso_no_login", "No login here has that address. Ask a tenant's owner to add you."
    )
