"""Single sign-on: OpenID Connect's code flow, with state, nonce and PKCE, through Authlib."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_GET

from tenants.access import attempts
from tenants.access.single_sign_on import Identity, login_of
from tenants.base.refusals import Refusal
from tenants.web import sessions
from tenants.web.outside import outside_page

logger = logging.getLogger(__name__)

_THEN = "after_single_sign_on"
_TIMEOUT_SECONDS = 10


class ProviderFault(Refusal):
    status = 502


def _step(view: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    @require_GET
    @wraps(view)
    def step(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        try:
            attempts.count_try(sessions.client_address(request))
            return view(request)
        except Refusal as refusal:
            return outside_page(
                request, "refused", refusal.status, title="Not signed in", refusal=refusal
            )

    return step


@_step
def leave(request: HttpRequest) -> HttpResponse:
    request.session[_THEN] = sessions.next_page(request)
    with _provider() as provider:
        return provider.authorize_redirect(
            request, request.build_absolute_uri(reverse("sso_callback"))
        )


@_step
def come_back(request: HttpRequest) -> HttpResponse:
    with _provider() as provider:
        identity = _identity(provider, request)
    then = request.session.pop(_THEN, reverse("start"))
    return sessions.begin(request, login_of(identity), by="single sign-on", then=then)


def _identity(provider: Any, request: HttpRequest) -> Identity:
    issuer = provider.server_metadata["issuer"]
    expected = {
        "iss": {"essential": True, "value": issuer},
        "aud": {"essential": True, "value": settings.OIDC_CLIENT_ID},
    }
    token = provider.authorize_access_token(request, claims_options=expected)
    claims = token["userinfo"]  # the ID token's, once it has been verified
    subject = claims["sub"]
    if not (isinstance(subject, str) and 0 < len(subject) <= 255 and subject.isprintable()):
        raise ValueError("The ID token has no usable subject.")
    if "email" not in claims and "userinfo_endpoint" in provider.server_metadata:
        claims = provider.userinfo(token=token)  # Authlib refuses an answer about another subject.
    is_verified = claims.get("email_verified", settings.OIDC_TRUST_EMAIL) in (True, "true")
    email = str(claims.get("email") or "")
    return Identity(issuer, subject, email if is_verified and email.isprintable() else "")


@contextmanager
def _provider() -> Iterator[Any]:
    """The client is built each time, so that a provider's new keys or addresses need no restart."""
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.django_client import OAuth

    issuer = settings.OIDC_ISSUER.rstrip("/")
    provider = OAuth().register(
        "oidc",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        server_metadata_url=f"{issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email",
            "code_challenge_method": "S256",
            "default_timeout": _TIMEOUT_SECONDS,
        },
    )
    try:
        if (named := provider.load_server_metadata()["issuer"]).rstrip("/") != issuer:
            raise ValueError(f"The provider calls itself {named}, which is not OIDC_ISSUER.")
        yield provider
    except AuthlibBaseError as error:
        logger.warning("Single sign-on was refused: %.60r", error.error)
        raise Refusal(
            "sso_refused", "The provider did not confirm this sign-in, or it is too old. Try again."
        ) from None
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        logger.error("Single sign-on failed: %s: %s", type(error).__name__, error)
        raise ProviderFault(
            "sso_unavailable",
            "The provider is unreachable, or its answer is unusable. The server's log says which.",
        ) from None
