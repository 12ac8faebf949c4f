"""The public page behind a mail's unsubscribe link, which also takes RFC 8058's one click."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from agents.mail.links import SAMPLE_TOKEN, read_token
from agents.mail.unsubscribing import unsubscribe
from tenants.base.refusals import NotFound
from tenants.base.scope import tenant_scope


@csrf_exempt
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def unsubscribe_page(request: HttpRequest, token: str) -> HttpResponse:
    """Scanners follow links, so only a POST acts. The page never shows the address."""
    if token == SAMPLE_TOKEN:
        return _page("sample")
    if not (link := read_token(token)):
        return _page("unknown", status=404)
    if request.method != "POST":
        return _page("ask", link.store.name)
    try:
        with tenant_scope(link.store.tenant_id):
            unsubscribe(link)
    except NotFound:
        return _page("unknown", status=404)
    return _page("done", link.store.name)


def _page(step: str, shop: str = "", status: int = 200) -> HttpResponse:
    response = render(None, "agents/unsubscribe.html", {"step": step, "shop": shop}, status=status)
    response["Referrer-Policy"], response["X-Robots-Tag"] = "no-referrer", "noindex"
    return response
