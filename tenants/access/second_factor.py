"""Six-digit codes from an authenticator app (RFC 6238), and recovery codes for a lost phone."""

import base64
import secrets
import time
from typing import TYPE_CHECKING

from django.utils.crypto import constant_time_compare

from tenants.access import attempts
from tenants.access.logins import changing, end_sessions, record_own
from tenants.access.queries import hash_secret
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Tenant, User
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, Refusal
from tenants.base.scope import current_tenant_id
from tenants.base.secrets import decrypt, encrypt

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.twofactor.totp import TOTP

_STEP_SECONDS = 30
_DIGITS = 6
_RECOVERY_CODES = 10


def new_secret() -> str:
    return base64.b32encode(secrets.token_bytes(20)).decode()


def app_link(user: User, secret: str) -> str:
    return _totp(secret).get_provisioning_uri(user.email, "Counterfoil")


def turn_on(*, user: User, secret: str, code: str) -> list[str]:
    """Returns the recovery codes, which are stored only as hashes. Every session ends."""
    with changing(user):
        if user.has_second_factor:
            raise Conflict("second_factor_exists", "You have a second factor. Remove it first.")
        user.totp_last_step = _step_of(_plain(code), secret, after=0)
        user.totp_secret = encrypt(secret)
        # Each code has 80 random bits, so a fast hash is enough.
        codes = [base64.b32encode(secrets.token_bytes(10)).decode() for _ in range(_RECOVERY_CODES)]
        user.recovery_hashes = [hash_secret(code) for code in codes]
        user.save(update_fields=["totp_secret", "totp_last_step", "recovery_hashes"])
        end_sessions(user)
        record_own(user, "second_factor.added")
    return ["-".join(code[at : at + 4] for at in range(0, 16, 4)).lower() for code in codes]


def turn_off(*, user: User, code: str) -> None:
    use_code(user=user, code=code)
    with changing(user):
        user.totp_secret, user.recovery_hashes = "", []
        user.save(update_fields=["totp_secret", "recovery_hashes"])
        record_own(user, "second_factor.removed")


def use_code(*, user: User, code: str) -> None:
    """Accepts a code from the app, or a recovery code. Each works once."""
    attempts.count_code(user)
    code = _plain(code)
    with changing(user):
        if (hashed := hash_secret(code)) in user.recovery_hashes:
            user.recovery_hashes.remove(hashed)
            record_own(user, "recovery_code.used", left=len(user.recovery_hashes))
        elif user.has_second_factor:
            user.totp_last_step = _step_of(code, decrypt(user.totp_secret), user.totp_last_step)
        else:
            raise _wrong_code()
        user.save(update_fields=["totp_last_step", "recovery_hashes"])
    attempts.code_was_right(user)


def require_of_members(*, actor: Actor, required: bool) -> None:
    actor.require(Role.OWNER)
    with audited():
        if required and actor.user_id and not User.objects.get(pk=actor.user_id).has_second_factor:
            raise Conflict(
                "second_factor_required", "Set up your own second factor first, in Your account."
            )
        Tenant.objects.filter(pk=current_tenant_id()).update(requires_second_factor=required)
        record(actor, "sign_in_rules.changed", None, requires_second_factor=required)


def is_required_of_staff() -> bool:
    """Staff can join any tenant, so they need a second factor if any tenant requires one."""
    return Tenant.objects.filter(requires_second_factor=True).exists()


def _step_of(code: str, secret: str, after: int) -> int:
    now, totp = int(time.time()) // _STEP_SECONDS, _totp(secret)
    # One step either way allows for a phone's clock and for slow typing.
    for step in (now - 1, now, now + 1):
        if step > after and constant_time_compare(totp.generate(step * _STEP_SECONDS), code):
            return step
    raise _wrong_code()


def _wrong_code() -> Refusal:
    return Refusal("wrong_code", "That code is wrong, or has been used. Try the app's next one.")


def _plain(code: str) -> str:
    return "".join(code.split()).replace("-", "").upper()


def _totp(secret: str) -> "TOTP":
    from cryptography.hazmat.primitives.hashes import SHA1
    from cryptography.hazmat.primitives.twofactor.totp import TOTP

    # SHA-1 is the one algorithm that every app supports, and is sound inside an HMAC.
    return TOTP(base64.b32decode(secret), _DIGITS, SHA1(), _STEP_SECONDS)  # noqa: S303
