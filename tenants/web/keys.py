"""API keys as DRF sees them."""

from typing import Any

from django.conf import settings
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.throttling import SimpleRateThrottle

from tenants.access.models import ApiKey
from tenants.access.queries import active_key
from tenants.accounts.models import User


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, ApiKey]:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise AuthenticationFailed("Send your key in the header `Authorization: Bearer KEY`.")
        key = active_key(secret.strip())
        if key is None:
            raise AuthenticationFailed(
                "This key is unknown, expired or revoked. Ask for a new one."
            )
        return key.user, key

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class KeyThrottle(SimpleRateThrottle):
    def get_rate(self) -> str:
        return settings.API_KEY_RATE

    def get_cache_key(self, request: Request, view: Any) -> str:
        assert isinstance(request.auth, ApiKey)
        return f"key-rate:{request.auth.pk}"
