"""Passwords, and the one-time links that set them. No link removes or skips a second factor."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator, default_token_generator
from django.urls import reverse
from django.utils.http import base36_to_int, urlsafe_base64_encode

from tenants.access.logins import changing, record_own
from tenants.accounts.models import User
from tenants.base.mail import Undelivered, send_template
from tenants.base.rates import Rate
from tenants.base.refusals import Conflict

_HOUR = 3600
_RESETS = Rate("reset messages", 3, _HOUR)


class ResetTokens(PasswordResetTokenGenerator):
    """These are sent only by mail, so using one proves control of the login's address."""

    key_salt = "counterfoil.password_reset"

    def check_token(self, user: Any, token: str | None) -> bool:
        if not (token and super().check_token(user, token)):
            return False
        return self._num_seconds(self._now()) - base36_to_int(token.partition("-")[0]) <= _HOUR


class AnyTokens(PasswordResetTokenGenerator):
    def check_token(self, user: Any, token: str | None) -> bool:
        kinds = (default_token_generator, ResetTokens())
        return bool(user and user.is_active) and any(k.check_token(user, token) for k in kinds)


def password_link(
    user: User,
    origin: str | None = None,
    tokens: PasswordResetTokenGenerator = default_token_generator,
) -> str:
    arguments = [urlsafe_base64_encode(str(user.pk).encode()), tokens.make_token(user)]
    return f"{origin or settings.COUNTERFOIL_URL}{reverse('set_password', args=arguments)}"


def mail_reset_link(email: str) -> None:
    """Mails a link if the login exists, and does not reveal whether it does."""
    user = User.objects.filter(email=email.strip().lower(), is_active=True, is_demo=False).first()
    if user and not _RESETS.spend(user.pk):
        record_own(user, "password_reset.requested")
        link = password_link(user, tokens=ResetTokens())
        with suppress(Undelivered):
            send_template(user.email, "mail/password_reset.txt", {"link": link})


def use_password_link(*, user: User, token: str, password: str) -> None:
    hashed = make_password(password)
    with changing(user):
        if not AnyTokens().check_token(user, token):
            raise Conflict("link_used", "This link has just been used. Ask for a new one.")
        if ResetTokens().check_token(user, token):
            user.invited_by_tenant_id = None
        _store(user, hashed, by="link")


def change_password(*, user: User, password: str) -> None:
    hashed = make_password(password)
    with changing(user):
        _store(user, hashed, by="password")


def _store(user: User, hashed: str, by: str) -> None:
    """This ends the login's sessions and its earlier links."""
    user.password = hashed
    user.save(update_fields=["password", "invited_by_tenant_id"])
    record_own(user, "password.set", by=by)
