from typing import Any

from django.contrib import admin
from django.contrib.auth import login
from django.http import HttpResponseBase
from django.urls import reverse
from django.utils.html import format_html

from orders.sales.queries import data_runs_to, synced_at
from portal.onboarding import services
from portal.onboarding.forms import ShopForm, StoreForm
from tenants.access.admin import welcome
from tenants.accounts.models import Store
from tenants.accounts.queries import current_tenant
from tenants.lifecycle.admin import rename_tenant_page
from tenants.lifecycle.forms import NameForm
from tenants.lifecycle.services import rename_store
from tenants.web.filters import page_url
from tenants.web.middleware import TenantUrlconf
from tenants.web.pages import OWNER, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import staff_site, tenant_site


@staff_site.page("set-up/", "set_up", OWNER)
def set_up_shop(request: SiteRequest) -> HttpResponseBase:
    def set_up(form: ShopForm) -> str | HttpResponseBase:
        owner, is_new_login = services.set_up_shop(actor=request.actor, **form.cleaned_data)
        if form.leaves_demo:
            login(request, owner.user)
        if owner.user == request.user:
            upload = TenantUrlconf(owner.tenant.slug).reverse("orders_import_upload")
            return done(request, f"{owner.tenant} is set up. Now upload your orders.", upload)
        back = Link(
            str(owner.tenant), reverse("admin:tenants_tenant_change", args=[owner.tenant_id])
        )
        return welcome(request, owner, is_new_login, back)

    return form_page(
        request,
        ShopForm(request.user, **posted(request)),  # type: ignore[arg-type]
        set_up,
        title="Set up your shop",
        about="After this come your orders and a first campaign.",
        submit="Set it up",
    )


@admin.register(Store, site=tenant_site)
class StoreAdmin(RecordAdmin):
    intro = "Each store has its own customers, currency and time zone."
    when_empty = "Add a store to import orders into."
    list_display = (
        "code",
        "name",
        "currency",
        "timezone",
        "margin",
        "data_runs_to",
        "shop_last_read",
    )

    def get_list_display(self, request: Any) -> Any:
        if not OWNER.allows(request):
            return self.list_display
        linked = ["margin_link" if name == "margin" else name for name in self.list_display]
        return (*linked, "rename_link")

    @admin.display(description="change")
    def rename_link(self, store: Store) -> str:
        return format_html('<a href="{}">Rename</a>', self.url("rename", store))

    @admin.display(description="margin")
    def margin(self, store: Store) -> str:
        return "Not given" if store.margin_percent is None else f"{store.margin_percent:g}%"

    @admin.display(description="margin")
    def margin_link(self, store: Store) -> str:
        return format_html('<a href="{}">{}</a>', page_url(store, "margin"), self.margin(store))

    @admin.display(description="data runs to")
    def data_runs_to(self, store: Store) -> object:
        return data_runs_to(store) or "No orders yet"

    @admin.display(description="shop last read")
    def shop_last_read(self, store: Store) -> object:
        return synced_at(store) or "Never"

    def list_links(self, request: SiteRequest) -> list[Link]:
        links = [
            Link("Add a store", self.url("new"), primary=True),
            Link("Rename the business", self.url("rename_tenant")),
        ]
        return links * OWNER.allows(request)

    @page(OWNER, of=False)
    def rename_tenant(self, request: SiteRequest) -> HttpResponseBase:
        return rename_tenant_page(request, current_tenant(), self.crumbs())

    @page(OWNER)
    def rename(self, request: SiteRequest, store: Store) -> HttpResponseBase:
        def rename(form: NameForm) -> str:
            rename_store(actor=request.actor, store=store, **form.cleaned_data)
            return done(request, f"The store is now called {store}.", self.url())

        return form_page(
            request,
            NameForm(**posted(request), initial={"name": store.name}),
            rename,
            title=f"Rename {store}",
            about="Shoppers see this name in your mails, also in those that are approved and not "
            f"yet sent. The code stays “{store.code}”, and files that use the old name still work.",
            submit="Rename",
            record=store,
            crumbs=self.crumbs(),
        )

    @page(OWNER, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        def add(form: StoreForm) -> str:
            store = services.open_store(actor=request.actor, **form.cleaned_data)
            return done(request, f"Added {store}.", self.url())

        tenant = current_tenant()
        return form_page(
            request,
            StoreForm(
                **posted(request),
                initial={"currency": tenant.currency, "timezone": tenant.timezone},
            ),
            add,
            title="Add a store",
            about=(
                "The currency and time zone cannot be changed later. A new currency gets a budget "
                "of its own and a new version of the policy, which ends waiting proposals."
            ),
            submit="Add",
            crumbs=self.crumbs(),
        )
