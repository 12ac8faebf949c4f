"""Every API error is an RFC 9457 problem with a `code`."""

from http import HTTPStatus
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import Http404, HttpRequest, JsonResponse
from rest_framework import exceptions

from tenants.audit.services import record_refusal
from tenants.base.refusals import NotFound, Refusal

_CODES = {400: "invalid_request", 401: "unauthenticated", 429: "rate_limited"}


def problem(status: int, code: str, detail: str) -> JsonResponse:
    return JsonResponse(
        {
            "type": "about:blank",
            "title": HTTPStatus(status).phrase,
            "status": status,
            "code": code,
            "detail": detail,
        },
        status=status,
        content_type="application/problem+json",
    )


def handle_exception(error: Exception, context: dict[str, Any]) -> JsonResponse | None:
    view = context["view"]
    if isinstance(error, Refusal):
        if is_audited(view.request, error):
            attempt = f"{view.request.method} {view.request.resolver_match.url_name}"
            record_refusal(view.actor, attempt, error, view.subject)
        return problem(error.status, error.code, error.detail)
    if isinstance(error, RequestDataTooBig):
        return problem(413, "too_large", "The request is too large. Send a smaller one.")
    if isinstance(error, SuspiciousOperation):
        return problem(400, "invalid_request", "The request has too many fields or files.")
    if isinstance(error, Http404):
        return no_such_route(view.request)
    if not isinstance(error, exceptions.APIException):
        return None
    code = _CODES.get(error.status_code, error.default_code)
    response = problem(error.status_code, code, str(error.detail))
    if error.status_code == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    if wait := getattr(error, "wait", None):
        response["Retry-After"] = str(wait)
    return response


def is_audited(request: HttpRequest, refusal: Refusal) -> bool:
    """The log is permanent, so a wrong id and a malformed read stay out of it."""
    is_malformed = refusal.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
    is_read = request.method in ("GET", "HEAD")
    return not isinstance(refusal, NotFound) and not (is_read and is_malformed)


def no_such_route(request: HttpRequest) -> JsonResponse:
    return problem(
        404, "not_found", "There is no such route. Routes end with a slash; see /api/docs/."
    )
