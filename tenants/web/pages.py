"""Helpers for pages that act. They check the role, and show and audit any refusal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.db import models
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_http_methods

from tenants.accounts.actors import Role
from tenants.audit.services import record_refusal
from tenants.base.refusals import NotFound, Refusal
from tenants.web.problems import is_audited
from tenants.web.registry import SiteRequest

View = Callable[..., HttpResponseBase]
F = TypeVar("F", bound=forms.BaseForm)


@dataclass(frozen=True)
class Access:
    role: Role = Role.VIEWER
    post_only: bool = False

    def allows(self, request: SiteRequest) -> bool:
        return request.actor.has(self.role)


ANYONE = Access()
OPERATOR = Access(Role.OPERATOR)
OWNER = Access(Role.OWNER)


def guarded(
    view: View, access: Access, load: Callable[[SiteRequest, str], models.Model] | None = None
) -> View:
    """No transaction is open here, so a refusal's audit entry outlives what it refused."""

    @wraps(view)
    def guarded_view(request: SiteRequest, object_id: str = "") -> HttpResponseBase:
        record = None
        try:
            record = load(request, object_id) if load else None
            request.actor.require(access.role)
            return view(request, record) if load else view(request)
        except NotFound:
            raise Http404 from None
        except Refusal as refusal:
            note_refusal(request, refusal, record)
            context = {"title": "Not done", "refusal": refusal, "back": previous_page(request)}
            return render_page(request, "counterfoil/refusal.html", context, refusal.status)

    methods = ["POST"] if access.post_only else ["GET", "HEAD", "POST"]
    return require_http_methods(methods)(guarded_view)


def render_page(
    request: SiteRequest, template: str, context: dict[str, Any], status: int = 200
) -> TemplateResponse:
    site = request.admin_site
    return TemplateResponse(
        request, template, {**site.each_context(request), **context}, status=status
    )


def form_page(
    request: SiteRequest,
    form: F,
    act: Callable[[F], str | HttpResponseBase],
    *,
    title: str,
    submit: str,
    template: str = "counterfoil/form.html",
    **context: Any,
) -> HttpResponseBase:
    """`act` runs on a valid POST and returns where to go. A refusal keeps what was typed."""
    if request.method == "POST" and form.is_valid():
        try:
            outcome = act(form)
            return redirect(outcome) if isinstance(outcome, str) else outcome
        except Refusal as refusal:
            note_refusal(request, refusal, context.get("record"))
            form.add_error(None, str(refusal))
    return render_page(
        request, template, {"title": title, "submit": submit, "form": form, **context}
    )


def posted(request: SiteRequest) -> dict[str, Any]:
    """Arguments that bind a form on POST, even an empty one, and leave it unbound on GET."""
    return {"data": request.POST, "files": request.FILES} if request.method == "POST" else {}


def done(request: SiteRequest, message: str, url: str) -> str:
    messages.success(request, message)
    return url


def note_refusal(request: SiteRequest, refusal: Refusal, record: models.Model | None) -> None:
    if is_audited(request, refusal):
        match = request.resolver_match
        record_refusal(request.actor, f"page {match and match.url_name}", refusal, record)


def previous_page(request: HttpRequest) -> str:
    referrer = request.headers.get("Referer", "")
    return referrer if referrer.startswith(request.build_absolute_uri("/")) else ""
