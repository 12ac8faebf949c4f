"""Changes to a login itself. It belongs to no tenant, so the platform's log records them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import F

from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import User
from tenants.audit.services import audited, record
from tenants.base.scope import all_tenants


@contextmanager
def changing(user: User) -> Iterator[None]:
    """Reads the login again under the platform's lock, so that two changes take turns."""
    with all_tenants(), audited():
        user.refresh_from_db()
        yield


def record_own(user: User, action: str, **data: Any) -> None:
    with all_tenants():
        record(Actor.for_user(user.pk, Role.VIEWER), action, user, **data)


def end_sessions(user: User) -> None:
    User.objects.filter(pk=user.pk).update(session_epoch=F("session_epoch") + 1)
    user.refresh_from_db(fields=["session_epoch"])


def choose_mail(*, user: User, wants_mail: bool) -> None:
    with changing(user):
        user.wants_mail = wants_mail
        user.save(update_fields=["wants_mail"])
        record_own(user, "login.changed", wants_mail=wants_mail)


def reset_sign_in(*, actor: Actor, user: User) -> None:
    """Lets platform staff clear a login's second factor and single sign-on account."""
    with changing(user):
        User.objects.filter(pk=user.pk).update(
            totp_secret="", recovery_hashes=[], sso_issuer="", sso_subject=""
        )
        end_sessions(user)
        record(actor, "sign_in.reset", user)
