"""Secrets that must be read back, such as a connector's token, are stored encrypted.

The first of ENCRYPTION_KEYS encrypts, and any of them decrypts. Keys made from SECRET_KEY and its
fallbacks come last, so a new installation needs no setting.
"""

import base64
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.utils.crypto import salted_hmac

from tenants.base.refusals import Conflict

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet


class EncryptedField(models.TextField[str, str]):
    """Holds what `encrypt` returned. `rotate_secrets` finds such columns by this type."""


def encrypt(secret: str) -> str:
    return _keys().encrypt(secret.encode()).decode()


def decrypt(token: str) -> str:
    from cryptography.fernet import InvalidToken

    try:
        return _keys().decrypt(token).decode()
    except InvalidToken:
        raise Conflict(
            "secret_unreadable",
            "A stored secret was encrypted with a key that this installation no longer has. "
            "Put the key back in ENCRYPTION_KEYS, or enter the secret again.",
        ) from None


def _keys() -> "MultiFernet":
    from cryptography.fernet import Fernet, MultiFernet

    phrases = [*settings.ENCRYPTION_KEYS, settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    digests = (
        salted_hmac("counterfoil.secrets", "", secret=phrase, algorithm="sha256").digest()
        for phrase in phrases
    )
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])
