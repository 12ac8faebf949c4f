"""Limits on guessing. A try is counted before it is judged, so racing tries gain nothing."""

import math

from tenants.accounts.models import User
from tenants.base.rates import Rate
from tenants.base.refusals import Refusal

_MINUTE = 60
_FROM_ADDRESS = Rate("tries from an address", 100, 5 * _MINUTE)
_PASSWORDS_FROM_ADDRESS = Rate("passwords for a login from an address", 5, 15 * _MINUTE)
_PASSWORDS = Rate("passwords for a login", 25, 15 * _MINUTE)
_CODES = (Rate("codes", 5, 5 * _MINUTE), Rate("codes a day", 30, 24 * 60 * _MINUTE))


class Throttled(Refusal):
    status = 429

    def __init__(self, seconds: int) -> None:
        minutes = math.ceil(seconds / _MINUTE)
        wait = f"{minutes} minute{'s' * (minutes > 1)}"
        if minutes > 120:
            wait = f"{math.ceil(minutes / 60)} hours"
        super().__init__("rate_limited", f"There have been too many tries. Try again in {wait}.")
        self.seconds = seconds


def count_try(address: str) -> None:
    _spend(_FROM_ADDRESS, address)


def count_password(email: str, address: str) -> None:
    """Stops counting at the first limit that refuses, so one address cannot lock a login."""
    count_try(address)
    login = _login(email)
    _spend(_PASSWORDS_FROM_ADDRESS, login, address)
    _spend(_PASSWORDS, login)


def password_was_right(email: str, address: str) -> None:
    login = _login(email)
    _PASSWORDS_FROM_ADDRESS.forget(login, address)
    _PASSWORDS.forget(login)


def count_code(user: User) -> None:
    for rate in _CODES:
        _spend(rate, user.pk, user.totp_secret)


def code_was_right(user: User) -> None:
    for rate in _CODES:
        rate.forget(user.pk, user.totp_secret)


def _login(email: str) -> tuple[str, str | None]:
    """Names the counter for a login. Unknown logins count too, and a new password resets it."""
    email = email.strip().lower()
    return email, User.objects.filter(email=email).values_list("password", flat=True).first()


def _spend(rate: Rate, *subject: object) -> None:
    if wait := rate.spend(*subject):
        raise Throttled(wait)
