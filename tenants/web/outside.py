"""Pages that stand outside both admin sites: signing in, and one's own account."""

from collections.abc import Callable
from typing import Any, TypeVar

from django import forms
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.cache import add_never_cache_headers
from unfold.settings import get_config

from tenants.access.attempts import Throttled
from tenants.base.refusals import Refusal

F = TypeVar("F", bound=forms.BaseForm)


def theme() -> dict[str, Any]:
    config = get_config()
    return {
        "site_title": config["SITE_TITLE"],
        "styles": config["STYLES"],
        "colors": config["COLORS"],
        "site_favicons": config["SITE_FAVICONS"],
    }


def outside_page(
    request: HttpRequest, template: str, status: int = 200, **context: Any
) -> HttpResponse:
    context = {**theme(), **context}
    response = TemplateResponse(request, f"sign_in/{template}.html", context, status=status)
    add_never_cache_headers(response)
    return response


def outside_form(
    request: HttpRequest,
    form: F,
    act: Callable[[F], HttpResponse],
    template: str = "form",
    **context: Any,
) -> HttpResponse:
    """`act` runs on a valid POST. A refusal, from it or from the form, is shown in the form."""
    wait = 0
    try:
        if request.method == "POST" and form.is_valid():
            return act(form)
    except Refusal as refusal:
        form.add_error(None, refusal.detail)
        wait = refusal.seconds if isinstance(refusal, Throttled) else 0
    response = outside_page(request, template, 429 if wait else 200, form=form, **context)
    if wait:
        response["Retry-After"] = str(wait)
    return response


def data_of(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None
