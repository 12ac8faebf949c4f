"""The staff site at /admin/, and the site that each tenant has at /t/<slug>/."""

from collections.abc import Callable
from typing import Any

from django.shortcuts import redirect
from django.urls import path, reverse
from unfold.sites import UnfoldAdminSite

from tenants.accounts.scoped import TenantModel
from tenants.web import registry
from tenants.web.menu import Menu
from tenants.web.pages import ANYONE, Access, View, guarded
from tenants.web.registry import SiteRequest
from tenants.web.sign_in import sign_in

# Nothing uses these, and each would be one more way to reach a record.
_UNUSED_ROUTES = {"search", "autocomplete", "view_on_site"}
# Ours is at /account/, and is throttled.
_UNUSED_ROUTES |= {"password_change", "password_change_done"}


class Site(UnfoldAdminSite):
    final_catch_all_view = False

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.disable_action("delete_selected")
        self.menu = Menu()
        self.access: dict[str, Access] = {}  # by route
        self._pages: dict[str, tuple[str, View]] = {}

    def page(
        self,
        route: str,
        name: str,
        access: Access = ANYONE,
        *,
        of: type[TenantModel] | None = None,
    ) -> Callable[[View], View]:
        """Registers a page that belongs to no model's admin. The one named `index` is the home.

        With `of`, the route has an `<object_id>`, and the view is given that record.
        """
        load = (lambda request, pk: of.objects.find(pk)) if of else None

        def register(view: View) -> View:
            self._pages[name] = (route, guarded(view, access, load))
            self.access[route] = access
            return view

        return register

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        def in_this_site(request: SiteRequest, *args: Any, **kwargs: Any) -> Any:
            request.admin_site, request.current_app = self, self.name
            return view(request, *args, **kwargs)

        return super().admin_view(in_this_site, cacheable)

    def get_urls(self) -> list[Any]:
        own = [
            path(route, self.admin_view(view), name=n) for n, (route, view) in self._pages.items()
        ]
        replaced = _UNUSED_ROUTES | self._pages.keys()
        return own + [u for u in super().get_urls() if getattr(u, "name", None) not in replaced]

    def login(self, request: Any, extra_context: Any = None) -> Any:
        return sign_in(request)

    def app_index(self, request: Any, app_label: str, extra_context: Any = None) -> Any:
        return redirect(f"{self.name}:index")

    def get_app_list(self, request: Any, app_label: str | None = None) -> list[Any]:
        return []

    def extra_context(self, context: dict[str, Any], request: SiteRequest) -> dict[str, Any]:
        if not self.has_permission(request):
            return context
        member = request.member
        places = [
            {"title": str(m.tenant), "link": m.tenant.get_absolute_url(), "icon": "storefront"}
            for m in request.memberships
        ]
        if len(places) > 1:
            places.insert(0, {"title": "Portfolio", "link": reverse("portfolio"), "icon": "apps"})
        if request.user.is_staff:
            places.append({"title": "Staff site", "link": reverse("admin:index"), "icon": "shield"})
        entries, tabs = self.menu.links(
            reverse(f"{self.name}:index"),
            request.path,
            request.GET.dict(),
            may_open=lambda route: self.access[route].allows(request),
        )
        # The header is too narrow for a slug beside the name.
        under_name = member.tenant.slug if member and member.tenant.shows_slug else "Counterfoil"
        return {
            **context,
            "sidebar_navigation": entries,
            "menu_tabs": tabs,
            "site_header": member.tenant.name if member else "Staff site",
            "site_subheader": f"{under_name} · {member.role}" if member else under_name,
            "site_dropdown": places if len(places) > 1 else [],
            "banners": [found for banner in registry.banners if (found := banner(request))],
        }


class TenantSite(Site):
    def has_permission(self, request: Any) -> bool:
        return getattr(request, "member", None) is not None


staff_site = Site("admin")
tenant_site = TenantSite("tenant")
