"""Makes every form act once, however often a double click or a reload sends it.

Django masks the CSRF token afresh for each page that it renders, and refuses a form without one.
So the token, the address and the fields together name one submission of one form, and no template
or view has anything to remember. A script that only reads, such as a live preview, sends its token
in the `X-CSRFToken` header instead, and is answered anew each time.
"""

import hashlib
import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from tenants.base.digests import digest_of
from tenants.idempotency.submissions import Submission
from tenants.web.pages import previous_page

# Longer than a session lasts. Signing in again makes every earlier token invalid.
_REMEMBER_FOR = timedelta(days=30)
_REMEMBER_ANONYMOUS_FOR = timedelta(hours=1)


class ResubmissionMiddleware:
    """Comes after the CSRF check, and outside the middleware whose cookies it must repeat."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponseBase:
        request.submission = request.repeated_response = None
        response = self.get_response(request)
        if request.repeated_response:
            # `response` would delete the cookie of a session that the first request replaced.
            return _deserialize(request.repeated_response)
        if request.submission:
            if isinstance(response, HttpResponse) and not _was_refused(response):
                request.submission.finish(_serialize(response))
            else:  # A download may be fetched again, and a refused form may be tried again.
                request.submission.release()
        return response

    def process_view(self, request: Any, view: Any, *_: Any) -> HttpResponse | None:
        if request.method != "POST" or getattr(view, "csrf_exempt", False):
            return None
        if not request.POST.get("csrfmiddlewaretoken"):
            return None
        session_key = request.COOKIES.get(settings.SESSION_COOKIE_NAME, "")
        submission = Submission(_content_of(request), session_key)
        is_known = request.user.is_authenticated
        if submission.claim(_REMEMBER_FOR if is_known else _REMEMBER_ANONYMOUS_FOR):
            request.submission = submission
            return None
        request.repeated_response = submission.first_response()
        context = {"is_finished": submission.is_finished(), "back": previous_page(request)}
        return render(request, "counterfoil/already_sent.html", context, status=409)


def _content_of(request: HttpRequest) -> str:
    files = []
    for field, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            files.append([field, upload.name, digest.hexdigest()])
    return digest_of([request.get_full_path(), dict(request.POST.lists()), files])


def _was_refused(response: HttpResponse) -> bool:
    """A server error is no refusal: the form may have acted before it."""
    form = (getattr(response, "context_data", None) or {}).get("form")
    return 400 <= response.status_code < 500 or bool(form is not None and form.errors)


def _serialize(response: HttpResponse) -> bytes:
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    head = json.dumps([response.status_code, dict(response.headers), cookies])
    return head.encode() + b"\n" + response.content


def _deserialize(stored: bytes) -> HttpResponse:
    head, _, content = stored.partition(b"\n")
    status, headers, cookies = json.loads(head)
    response = HttpResponse(content, status=status, headers=headers)
    for cookie in cookies:
        response.cookies.load(cookie)
    return response
