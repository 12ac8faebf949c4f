from django import forms
from django.http import HttpResponseBase
from django.urls import reverse
from django.utils.text import get_text_list

from portal.demo.services import remove_demo
from tenants.accounts.models import Tenant, User
from tenants.base.refusals import Conflict
from tenants.web import registry
from tenants.web.pages import OWNER, done, form_page, posted
from tenants.web.registry import Banner, Link, SiteRequest
from tenants.web.sites import staff_site


def demo_banner(request: SiteRequest) -> Banner | None:
    if not request.member or request.path != request.member.tenant.get_absolute_url():
        return None
    is_staff = request.user.is_staff
    if request.member.tenant.is_demo:
        link = Link("Set up your shop", reverse("admin:set_up")) if is_staff else None
        return Banner("This is a demo. Every person and order in it is invented.", "busy", link)
    if is_staff and Tenant.objects.filter(is_demo=True).exists():
        link = Link("Remove the demo", reverse("admin:remove_demo"))
        return Banner("The demo's tenants and logins are still installed.", "busy", link)
    return None


registry.banners.append(demo_banner)


@staff_site.page("remove-demo/", "remove_demo", OWNER)
def remove_demo_page(request: SiteRequest) -> HttpResponseBase:
    def remove(form: forms.Form) -> str:
        if not User.objects.filter(is_staff=True, is_active=True, is_demo=False).exists():
            raise Conflict("last_staff", "Nobody could sign in afterwards. Set up your shop first.")
        remove_demo(actor=request.actor)
        return done(request, "The demo is removed.", reverse("start"))

    shops = [tenant.name for tenant in Tenant.objects.filter(is_demo=True)]
    names = get_text_list(shops, "and") or "the demo's tenants"
    return form_page(
        request,
        forms.Form(**posted(request)),
        remove,
        title="Remove the demo",
        about=f"This deletes {names}, with everything in them, and the demo's logins.",
        submit="Remove the demo",
        dangerous=True,
    )
