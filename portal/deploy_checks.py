"""Adds checks of Counterfoil's own settings and database to `check --deploy`."""

from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning
from django.db import DEFAULT_DB_ALIAS, DatabaseError

from tenants.database.guards import guard_faults


def check_drills(**kwargs: Any) -> list[CheckMessage]:
    drills = (
        ("SUPPORT_TODAY", "every return is judged as of that day", "counterfoil.E001"),
        ("SUPPORT_LOOKUP_FAIL", "every order look-up fails", "counterfoil.E002"),
    )
    return [
        Error(f"{name} is set, so {effect}.", hint="It is for drills. Unset it.", id=code)
        for name, effect, code in drills
        if getattr(settings, name)
    ]


def check_mail(**kwargs: Any) -> list[CheckMessage]:
    if not settings.SENDS_MAIL or not any(
        kind in settings.EMAIL_BACKEND for kind in (".console.", ".filebased.", ".locmem.")
    ):
        return []
    text = "EMAIL_URL keeps messages, and the password links in them, instead of sending them."
    return [Warning(text, hint="Name an SMTP server, or unset it.", id="counterfoil.W001")]


def check_single_sign_on(**kwargs: Any) -> list[CheckMessage]:
    if not settings.OIDC_ISSUER or settings.OIDC_ISSUER.startswith("https://"):
        return []
    text = "OIDC_ISSUER is not https, so anyone on the way to it could sign in as anyone."
    return [Error(text, hint="Use the provider's https address.", id="counterfoil.E003")]


def check_database_guards(**kwargs: Any) -> list[CheckMessage]:
    try:
        faults = guard_faults(DEFAULT_DB_ALIAS)
    except DatabaseError as error:
        text = f"The database's triggers and policies could not be inspected: {error}"
        return [Warning(text, hint="Check DATABASE_URL.", id="counterfoil.W002")]
    hint = "Run `python manage.py migrate`, which restores it."
    return [Error(fault.text, hint=hint, id="counterfoil.E004") for fault in faults]
