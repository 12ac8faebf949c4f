"""Remembers the forms that were sent, so that one of two equal requests acts and the other waits.

A response may hold a new secret or a session cookie. It is stored encrypted, with a key made from
the request, and the request is never stored. So the database alone cannot reveal it.
"""

import base64
import time
from contextlib import suppress
from datetime import timedelta

from cryptography.fernet import Fernet, InvalidToken
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from tenants.idempotency.models import FormSubmission

# How long after the first request a repeat may wait for its response.
WAIT_FOR = timedelta(minutes=2)
# How long after the first response a repeat is given the same one.
REPLAY_FOR = timedelta(minutes=1)
_POLL_SECONDS = 0.1


class Submission:
    def __init__(self, content: str, session_key: str) -> None:
        """`content` is all that the form sent. Only the same session can read the response."""
        self._digest = salted_hmac("form digest", content, algorithm="sha256").hexdigest()
        key = salted_hmac("form response", f"{content} {session_key}", algorithm="sha256").digest()
        self._cipher = Fernet(base64.urlsafe_b64encode(key))

    def claim(self, remember_for: timedelta) -> bool:
        """Returns True if this request should act. If an equal one is acting, this waits for it."""
        while True:
            stored, is_new = FormSubmission.objects.get_or_create(
                digest=self._digest, defaults={"expires_at": timezone.now() + remember_for}
            )
            if is_new or stored.finished_at or stored.created_at + WAIT_FOR < timezone.now():
                return is_new
            time.sleep(_POLL_SECONDS)

    def release(self) -> None:
        """Forgets a request that changed nothing, so that it can be sent again."""
        self._row().delete()

    def finish(self, response: bytes) -> None:
        self._row().update(finished_at=timezone.now(), response=self._cipher.encrypt(response))

    def first_response(self) -> bytes | None:
        recent = self._row().filter(finished_at__gte=timezone.now() - REPLAY_FOR)
        if stored := recent.values_list("response", flat=True).first():
            with suppress(InvalidToken):
                return self._cipher.decrypt(bytes(stored))
        return None

    def is_finished(self) -> bool:
        return self._row().exclude(finished_at=None).exists()

    def _row(self) -> QuerySet[FormSubmission]:
        return FormSubmission.objects.filter(digest=self._digest)


def drop_old_submissions() -> None:
    now = timezone.now()
    FormSubmission.objects.filter(expires_at__lt=now).delete()
    answered = FormSubmission.objects.filter(finished_at__lt=now - REPLAY_FOR)
    answered.exclude(response=None).update(response=None)
