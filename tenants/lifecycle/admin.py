from django.http import HttpResponseBase

from tenants.accounts.models import Tenant
from tenants.base.scope import tenant_scope
from tenants.lifecycle.forms import TenantNameForm
from tenants.lifecycle.services import rename_tenant
from tenants.web.pages import done, form_page, posted
from tenants.web.registry import Link, SiteRequest


def rename_tenant_page(
    request: SiteRequest, tenant: Tenant, crumbs: list[Link]
) -> HttpResponseBase:
    """Serves both sites. An owner is told only of the tenants that they are a member of."""

    def rename(form: TenantNameForm) -> str:
        with tenant_scope(tenant.pk):
            renamed = rename_tenant(actor=request.actor, **form.cleaned_data)
        return done(request, f"It is now called {renamed}.", crumbs[-1].url)

    others = Tenant.objects.exclude(pk=tenant.pk)
    if not request.user.is_staff:
        others = others.filter(pk__in=[member.tenant_id for member in request.memberships])
    return form_page(
        request,
        TenantNameForm(others, **posted(request), initial={"name": tenant.name}),
        rename,
        title=f"Rename {tenant}",
        about=f"Members see this name. The address stays {tenant.get_absolute_url()}. Shoppers "
        "see the name of a store, which is changed on its own.",
        submit="Rename",
        crumbs=crumbs,
    )
