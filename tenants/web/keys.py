"""Authenticates and throttles API keys for DRF."""

from typing import Any

from django.conf import settings
from django.utils.functional import SimpleLazyObject
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from tenants.access.models import ApiKey
from tenants.access.queries import active_key
from tenants.base.rates import Rate


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, ApiKey]:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise AuthenticationFailed("Send your key in the header `Authorization: Bearer KEY`.")
        key = active_key(secret.strip())
        if key is None:
            raise AuthenticationFailed(
                "This key is unknown, expired or revoked. Ask for a new one."
            )
        return SimpleLazyObject(lambda: key.user), key

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class KeyThrottle(BaseThrottle):
    """One allowance for each key, shared by the API and MCP, and by every web process."""

    _wait = 0

    def allow_request(self, request: Request, view: Any) -> bool:
        assert isinstance(request.auth, ApiKey)
        self._wait = Rate.parse("requests", settings.API_KEY_RATE).spend(request.auth.pk)
        return not self._wait

    def wait(self) -> int:
        return self._wait
