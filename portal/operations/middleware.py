"""Gives each request an id and a log line, and each failure an answer that says what happened."""

import logging
import re
import sys
import time
import uuid
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portal.operations.logs import route_of
from tenants.base.disk import DiskFull, is_disk_full
from tenants.base.log_ids import fresh_ids, note_ids
from tenants.base.refusals import Refusal
from tenants.database.outages import DatabaseUnavailable, outage_behind
from tenants.web.problems import problem

logger = logging.getLogger(__name__)

_USABLE_ID = re.compile(r"[A-Za-z0-9-]{8,64}")
_FOR_PROGRAMS = ("/api/", "/mcp", "/hooks/", "/metrics", "/readyz")
_PROBES = ("/healthz", "/readyz", "/metrics", "/static/")
_RETRY_AFTER_SECONDS = 5


@receiver(got_request_exception)
def _remember_failure(request: Any = None, **_: Any) -> None:
    """Keeps the exception. `process_exception` would miss one that a middleware raised."""
    if request is not None:
        error = sys.exception()
        outage = DatabaseUnavailable() if outage_behind(error) else None
        request.failure_cause = DiskFull() if is_disk_full(error) else outage


class RequestMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        given = request.META.get("HTTP_X_REQUEST_ID", "")
        request_id = given if _USABLE_ID.fullmatch(given) else uuid.uuid4().hex
        started = time.perf_counter()
        with fresh_ids(request_id=request_id):
            response = self.get_response(request)
            if response.status_code == 500 and hasattr(request, "failure_cause"):
                _explain(request, response, request_id, request.failure_cause)
            response["X-Request-ID"] = request_id
            if logger.isEnabledFor(logging.INFO) and not request.path_info.startswith(_PROBES):
                _log(request, response.status_code, time.perf_counter() - started)
        return response


def _log(request: HttpRequest, status: int, seconds: float) -> None:
    if member := getattr(request, "member", None):
        note_ids(tenant_id=member.tenant_id)
    fields = {"method": request.method, "route": route_of(request), "status": status}
    logger.info("Request answered", extra={"fields": fields | {"ms": round(seconds * 1000, 1)}})


def _explain(
    request: HttpRequest, response: HttpResponse, request_id: str, refusal: Refusal | None
) -> None:
    """Rewrites Django's own answer in place, which keeps its security headers."""
    for_program = request.path_info.startswith(_FOR_PROGRAMS)
    answer: HttpResponse
    if refusal:
        response["Retry-After"] = _RETRY_AFTER_SECONDS
        if for_program:
            answer = problem(refusal.status, refusal.code, refusal.detail)
        else:
            # It is rendered without the request, whose user would be read from the database.
            page = "disk_full" if isinstance(refusal, DiskFull) else "unavailable"
            context = {"refusal": refusal}
            answer = render(None, f"portal/{page}.html", context, status=refusal.status)
    elif for_program and not settings.DEBUG:
        detail = f"Something went wrong. The server's log has the cause, under {request_id}."
        answer = problem(500, "server_error", detail)
    else:
        return
    response.status_code, response.content = answer.status_code, answer.content
    response["Content-Type"] = answer["Content-Type"]
    response["Content-Length"] = len(answer.content)
