"""Begins sessions. A login with a second factor is not signed in until it gives a code."""

import ipaddress
import time
from typing import Any

from django.contrib.auth import login, logout, update_session_auth_hash
from django.http import HttpRequest, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.crypto import constant_time_compare
from django.utils.http import url_has_allowed_host_and_scheme

from tenants.access.logins import record_own
from tenants.accounts.models import User

_HALFWAY = "halfway"
_SHOWED_FACTOR = "showed_second_factor"
_HALFWAY_SECONDS = 600


def begin(request: HttpRequest, user: User, *, by: str, then: str) -> HttpResponseRedirect:
    """Every sign-in ends here, whether by password, password link or single sign-on."""
    if not user.has_second_factor:
        return _enter(request, user, by, then)
    logout(request)
    request.session[_HALFWAY] = {
        "user": user.pk,
        "hash": user.get_session_auth_hash(),
        "until": time.time() + _HALFWAY_SECONDS,
        "by": by,
        "then": then,
    }
    return redirect("second_factor")


def user_halfway(request: HttpRequest) -> User | None:
    """Returns the user who still owes a code, unless their sessions have since been ended."""
    halfway = request.session.get(_HALFWAY)
    if not halfway or halfway["until"] < time.time():
        return None
    user = User.objects.filter(pk=halfway["user"], is_active=True).first()
    is_same = user and constant_time_compare(user.get_session_auth_hash(), halfway["hash"])
    return user if is_same else None


def finish(request: HttpRequest, user: User) -> HttpResponseRedirect:
    halfway = request.session.pop(_HALFWAY)
    response = _enter(request, user, halfway["by"], halfway["then"])
    request.session[_SHOWED_FACTOR] = True
    return response


def keep_after_new_factor(request: HttpRequest, user: User) -> None:
    update_session_auth_hash(request, user)
    request.session[_SHOWED_FACTOR] = True


def signed_in_user(request: HttpRequest) -> User | None:
    """Returns the signed-in user. A session that skipped the second factor is ended."""
    user: Any = request.user
    if not user.is_authenticated:
        return None
    if user.has_second_factor and not request.session.get(_SHOWED_FACTOR):
        logout(request)
        return None
    return user


def next_page(request: HttpRequest) -> str:
    asked = request.POST.get("next") or request.GET.get("next", "")
    is_ours = url_has_allowed_host_and_scheme(asked, request.get_host(), request.is_secure())
    return asked if is_ours else reverse("start")


def client_address(request: HttpRequest) -> str:
    """The server sets this from X-Forwarded-For, but only behind a proxy that it trusts."""
    try:
        address = ipaddress.ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return ""
    if isinstance(address, ipaddress.IPv6Address):
        # One subscriber has a whole IPv6 /64, so that counts as one address.
        return str(address.ipv4_mapped or address.packed[:8].hex())
    return str(address)


def _enter(request: HttpRequest, user: User, by: str, then: str) -> HttpResponseRedirect:
    request.session.pop(_HALFWAY, None)
    login(request, user)
    record_own(user, "signed_in", by=by, second_factor=user.has_second_factor)
    return HttpResponseRedirect(then)
