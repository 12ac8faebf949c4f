"""Refuses a body by its declared size, before anything has read it or written it to disk."""

import re
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from tenants.web.problems import problem

# Here the key or the session is checked before the body is read, so strangers cannot fill the disk.
_TAKES_FILES = re.compile(r"/api/v1/|/t/[^/]+/(?!login/)")
_FOR_PROGRAMS = ("/api/", "/mcp", "/hooks/")


class BodySizeMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        declared = str(request.META.get("CONTENT_LENGTH") or "")
        if not declared and "Transfer-Encoding" in request.headers:
            # Django would take such a body for an empty one.
            return refuse(request, 411, "length_required", "Send a Content-Length header.")
        limit = _limit_for(request)
        if limit and declared.isdecimal() and float(declared) > limit:
            detail = f"The request is too large. Send at most {limit:,} bytes."
            return refuse(request, 413, "too_large", detail)
        return self.get_response(request)


def _limit_for(request: HttpRequest) -> int | None:
    if request.path_info.startswith("/hooks/"):
        return None  # Each webhook receiver has its own limit.
    if request.content_type == "multipart/form-data" and _TAKES_FILES.match(request.path_info):
        return settings.MAX_UPLOAD_REQUEST_BYTES
    return settings.DATA_UPLOAD_MAX_MEMORY_SIZE


def refuse(request: HttpRequest, status: int, code: str, detail: str) -> HttpResponse:
    if request.path_info.startswith(_FOR_PROGRAMS):
        return problem(status, code, detail)
    return HttpResponse(detail, status=status, content_type="text/plain")
