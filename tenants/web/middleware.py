"""Checks who is asking for a page of either admin site, and enters their scope."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpResponseBase
from django.shortcuts import redirect
from django.urls import include, path, reverse

from tenants.access.entering import entered_as, lacks_second_factor
from tenants.access.queries import memberships_of
from tenants.access.second_factor import is_required_of_staff
from tenants.accounts.actors import Actor, Role
from tenants.base.scope import all_tenants
from tenants.web.registry import SiteRequest
from tenants.web.sessions import signed_in_user
from tenants.web.sites import tenant_site

_TENANT_PATH = re.compile(r"/t/(?P<slug>[^/]+)(?P<slash>/(?!login/$)|$)")


@dataclass(frozen=True)
class TenantUrlconf:
    """The admin cannot reverse URLs under a variable prefix, so each tenant gets a fixed one."""

    slug: str

    @cached_property
    def urlpatterns(self) -> list[Any]:
        return [path(f"t/{self.slug}/", tenant_site.urls), path("", include(settings.ROOT_URLCONF))]

    def reverse(self, name: str, *args: object) -> str:
        """Builds a link into this tenant's site from outside it.

        Every site has the same pages, so one URLconf serves for all, and no other has to be built.
        """
        url = reverse(f"tenant:{name}", TenantUrlconf("-"), args)  # type: ignore[arg-type]
        return url.replace("/t/-/", f"/t/{self.slug}/", 1)


def _to_add_a_factor(request: SiteRequest) -> HttpResponseBase:
    return redirect_to_login(request.get_full_path(), reverse("add_factor"))


class TenantSiteMiddleware:
    def __init__(self, get_response: Callable[[SiteRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: SiteRequest) -> HttpResponseBase:
        if match := _TENANT_PATH.match(request.path_info):
            if not match["slash"]:
                return redirect(f"{request.path}/")
            return self._in_tenant_site(request, match["slug"])
        user = signed_in_user(request) if request.path_info.startswith("/admin/") else None
        if user and user.is_staff and request.path_info != "/admin/login/":
            if not user.has_second_factor and is_required_of_staff():
                return _to_add_a_factor(request)
            request.member, request.memberships = None, memberships_of(user)
            request.actor = Actor.for_user(user.pk, Role.OWNER, via="staff site")
            with all_tenants():
                return self.get_response(request)
        return self.get_response(request)

    def _in_tenant_site(self, request: SiteRequest, slug: str) -> HttpResponseBase:
        user = signed_in_user(request)
        if user is None:
            return redirect_to_login(request.get_full_path())
        request.memberships = memberships_of(user)
        member = next((m for m in request.memberships if m.tenant.slug == slug), None)
        if member is None:
            # Platform staff get this too, and it does not reveal whether the tenant exists.
            raise Http404
        if lacks_second_factor(member, user):
            return _to_add_a_factor(request)
        request.member, request.actor = member, member.actor
        request.urlconf = TenantUrlconf(slug)
        with entered_as(member):
            return self.get_response(request)
