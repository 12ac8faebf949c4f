"""Platform staff manage tenants and logins. To see a tenant's data, they must be its members."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpResponseBase
from django.urls import reverse

from tenants.access import services
from tenants.access.admin import show_password_link, welcome
from tenants.access.forms import MemberForm
from tenants.access.logins import reset_sign_in
from tenants.access.models import Member
from tenants.access.queries import memberships_of
from tenants.accounts.models import Store, Tenant, User
from tenants.base.scope import tenant_scope
from tenants.lifecycle.admin import rename_tenant_page
from tenants.web.pages import OWNER, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import staff_site


class LoginForm(forms.Form):
    is_active = forms.BooleanField(label="Can sign in, and use their API keys", required=False)
    is_staff = forms.BooleanField(label="Platform staff: manages every tenant", required=False)


@admin.register(Tenant, site=staff_site)
class TenantAdmin(RecordAdmin):
    intro = "Each tenant is one retailer. Only its members see its customers and orders."
    when_empty = "Set up the first shop."
    template = "tenants/tenant.html"
    list_display = ("name", "slug", "currency", "timezone", "is_demo", "created_at")
    search_fields = ("name", "slug")

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Set up your shop", reverse("admin:set_up"), primary=True)]

    def record_context(self, request: SiteRequest, record: Tenant) -> dict[str, Any]:
        links = [
            Link("Add a member", self.url("add_member", record)),
            Link("Rename", self.url("rename", record)),
        ]
        if any(member.tenant == record for member in request.memberships):
            links.insert(0, Link("Open its site", record.get_absolute_url(), primary=True))
        return {
            "stores": Store.objects.filter(tenant=record),
            "members": Member.objects.filter(tenant=record).select_related("user"),
            "links": links,
        }

    @page(OWNER)
    def rename(self, request: SiteRequest, tenant: Tenant) -> HttpResponseBase:
        return rename_tenant_page(request, tenant, self.crumbs(tenant))

    @page(OWNER)
    def add_member(self, request: SiteRequest, tenant: Tenant) -> HttpResponseBase:
        def add(form: MemberForm) -> str | HttpResponseBase:
            with tenant_scope(tenant.pk):
                member, is_new_login = services.add_member(
                    actor=request.actor, email=form.cleaned_data["email"], **form.grant()
                )
            return welcome(request, member, is_new_login, self.crumbs(tenant)[-1])

        form = MemberForm(**posted(request))
        form.fields["stores"].queryset = Store.objects.filter(tenant=tenant)  # type: ignore[attr-defined]
        return form_page(
            request, form, add, title="Add a member", submit="Add", crumbs=self.crumbs(tenant)
        )


@admin.register(User, site=staff_site)
class UserAdmin(RecordAdmin):
    intro = "One login can be a member of several tenants. Add people from their tenant's page."
    template = "tenants/user.html"
    list_display = ("email", "is_active", "is_staff", "is_demo", "last_login")
    search_fields = ("email",)
    ordering = ("email",)

    def record_context(self, request: SiteRequest, record: User) -> dict[str, Any]:
        return {
            "members": memberships_of(record),
            "links": [
                Link("Change", self.url("edit", record)),
                Link("Issue a password link", self.url("password_link", record)),
                Link("Reset sign-in", self.url("reset", record)),
            ],
        }

    @page(OWNER)
    def edit(self, request: SiteRequest, user: User) -> HttpResponseBase:
        def save(form: LoginForm) -> str:
            services.change_login(actor=request.actor, user=user, **form.cleaned_data)
            return done(request, f"Changed {user}.", self.url("change", user))

        form = LoginForm(
            **posted(request), initial={"is_active": user.is_active, "is_staff": user.is_staff}
        )
        return form_page(
            request, form, save, title="Change login", submit="Save", crumbs=self.crumbs(user)
        )

    @page(OWNER)
    def reset(self, request: SiteRequest, user: User) -> HttpResponseBase:
        def reset(form: forms.Form) -> str:
            reset_sign_in(actor=request.actor, user=user)
            return done(request, f"Reset the sign-in of {user}.", self.url("change", user))

        return form_page(
            request,
            forms.Form(**posted(request)),
            reset,
            title="Reset sign-in",
            about=(
                f"{user} is signed out, and loses their second factor and their link to single "
                "sign-on. Make sure that it is really they who ask."
            ),
            submit="Reset it",
            dangerous=True,
            crumbs=self.crumbs(user),
        )

    @page(OWNER)
    def password_link(self, request: SiteRequest, user: User) -> HttpResponseBase:
        return form_page(
            request,
            forms.Form(**posted(request)),
            lambda form: show_password_link(request, user, self.crumbs(user)[-1]),
            title="Issue a password link",
            about=f"Whoever has the link can set the password of {user}, for all their tenants.",
            submit="Issue the link",
            crumbs=self.crumbs(user),
        )
