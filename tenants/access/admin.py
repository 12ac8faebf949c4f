from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.http import HttpResponseBase
from django.urls import reverse
from django.utils import timezone

from tenants.access import invitations, second_factor, services
from tenants.access.forms import GrantForm, KeyForm, MemberForm, RulesForm
from tenants.access.models import ApiKey, Grant, Member
from tenants.accounts.models import Store, User
from tenants.accounts.queries import current_tenant
from tenants.web.pages import OWNER, done, form_page, posted, render_page
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site


def origin_of(request: SiteRequest) -> str:
    return request.build_absolute_uri("/").rstrip("/")


def show_password_link(
    request: SiteRequest, user: User, back: Link, link: str | None = None
) -> HttpResponseBase:
    """Shows a password link. Without `link` it issues one, which only platform staff may do."""
    link = link or services.issue_password_link(
        actor=request.actor, user=user, origin=origin_of(request)
    )
    about = f"Pass this link to {user.email}. It sets their password, once, within three days."
    context = {"title": "Password link", "about": about, "secret": link, "back": back}
    return render_page(request, "counterfoil/secret.html", context)


def welcome(
    request: SiteRequest, member: Member, is_new_login: bool, back: Link
) -> str | HttpResponseBase:
    """Invites a member whom platform staff have just added."""
    mailed = invitations.mail_invitation(actor=request.actor, member=member)
    _warn_unless(mailed, request)
    if is_new_login and not mailed:
        return show_password_link(request, member.user, back)
    return done(request, _has_access(member, mailed), back.url)


def _has_access(member: Member, mailed: bool) -> str:
    if mailed:
        return f"{member} has access to {member.tenant}, and has been sent an invitation."
    return f"{member} has access to {member.tenant}, with the login they already have."


def _warn_unless(mailed: bool, request: SiteRequest) -> None:
    if settings.SENDS_MAIL and not mailed:
        messages.warning(request, "The invitation could not be sent by mail. Tell them yourself.")


class GrantAdmin(RecordAdmin):
    access = OWNER
    list_select_related = ("user",)
    template = "tenants/grant.html"

    @admin.display(description="stores")
    def stores(self, grant: Grant) -> str:
        if grant.store_ids is None:
            return "All"
        return ", ".join(map(str, Store.objects.filter(pk__in=grant.store_ids))) or "None"


@admin.register(Member, site=tenant_site)
class MemberAdmin(GrantAdmin):
    intro = "The people who can sign in here, and what each may do."
    list_display = ("user", "role", "stores", "signs_in", "created_at")
    ordering = ("user__email",)

    @admin.display(description="signs in")
    def signs_in(self, member: Member) -> str:
        if not member.user.can_sign_in:
            return "Not yet"
        return f"With{'' if member.user.has_second_factor else 'out'} a second factor"

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [
            Link("Add a member", self.url("new"), primary=True),
            Link("Sign-in rules", self.url("rules")),
        ]

    def record_context(self, request: SiteRequest, record: Member) -> dict[str, Any]:
        links = [
            Link("Change access", self.url("edit", record)),
            Link("Remove", self.url("remove", record)),
        ]
        if not record.user.can_sign_in:
            links.insert(0, Link("Invite again", self.url("invite", record)))
        return {"stores": self.stores(record), "links": links}

    @page(OWNER, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        def add(form: MemberForm) -> str | HttpResponseBase:
            email = form.cleaned_data["email"]
            sent = invitations.invite_member(
                actor=request.actor, email=email, origin=origin_of(request), **form.grant()
            )
            _warn_unless(sent.mailed, request)
            if sent.link:
                return show_password_link(request, sent.member.user, self.crumbs()[0], sent.link)
            return done(request, _has_access(sent.member, sent.mailed), self.url())

        form = MemberForm(**posted(request))
        return form_page(
            request, form, add, title="Add a member", submit="Add", crumbs=self.crumbs()
        )

    @page(OWNER)
    def invite(self, request: SiteRequest, member: Member) -> HttpResponseBase:
        def send(form: forms.Form) -> str | HttpResponseBase:
            sent = invitations.invite_again(
                actor=request.actor, member=member, origin=origin_of(request)
            )
            _warn_unless(sent.mailed, request)
            if sent.link:
                return show_password_link(request, member.user, self.crumbs()[0], sent.link)
            return done(request, f"Sent {member} an invitation.", self.url())

        about = f"You get a new link to pass on to {member}. The earlier one stops working."
        if settings.SENDS_MAIL:
            about = f"{member} gets a new message, whose link lasts three days."
        return form_page(
            request,
            forms.Form(**posted(request)),
            send,
            title="Invite again",
            about=about,
            submit="Send it" if settings.SENDS_MAIL else "Make a new link",
            crumbs=self.crumbs(member),
        )

    @page(OWNER, of=False)
    def rules(self, request: SiteRequest) -> HttpResponseBase:
        def save(form: RulesForm) -> str:
            second_factor.require_of_members(actor=request.actor, **form.cleaned_data)
            return done(request, "Saved the sign-in rules.", self.url())

        initial = {"required": current_tenant().requires_second_factor}
        form = RulesForm(**posted(request), initial=initial)
        return form_page(
            request, form, save, title="Sign-in rules", submit="Save", crumbs=self.crumbs()
        )

    @page(OWNER)
    def edit(self, request: SiteRequest, member: Member) -> HttpResponseBase:
        def change(form: GrantForm) -> str:
            services.grant_access(actor=request.actor, email=member.user.email, **form.grant())
            return done(request, f"Changed the access of {member}.", self._after(request, member))

        return form_page(
            request,
            GrantForm(**posted(request), initial={"role": member.role, "stores": member.store_ids}),
            change,
            title="Change access",
            about="Any of their API keys that could do more than this is revoked.",
            submit="Save",
            crumbs=self.crumbs(member),
        )

    @page(OWNER)
    def remove(self, request: SiteRequest, member: Member) -> HttpResponseBase:
        def remove(form: forms.Form) -> str:
            services.remove_member(actor=request.actor, member=member)
            return done(request, f"Removed {member}.", self._after(request, member))

        return form_page(
            request,
            forms.Form(**posted(request)),
            remove,
            title="Remove member",
            about=f"{member} is signed out and loses access here at once, as do their API keys.",
            submit="Remove",
            dangerous=True,
            crumbs=self.crumbs(member),
        )

    def _after(self, request: SiteRequest, member: Member) -> str:
        """Returns where to go next. Someone who changed their own access may not see the list."""
        return reverse("start") if member.user_id == request.user.pk else self.url()


@admin.register(ApiKey, site=tenant_site)
class KeyAdmin(GrantAdmin):
    intro = "A key acts for the member who made it. It is shown only once."
    when_empty = "Create a key to use the API. Its routes are described at /api/docs/."
    list_display = ("__str__", "user", "role", "stores", "status_badge", "expires_at")
    ordering = ("-created_at",)

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [
            Link("Create a key", self.url("new"), primary=True),
            Link("API docs", reverse("api_docs")),
        ]

    def record_context(self, request: SiteRequest, record: ApiKey) -> dict[str, Any]:
        links = [Link("Revoke", self.url("revoke", record))] if record.status == "active" else []
        return {"stores": self.stores(record), "links": links}

    @page(OWNER, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        def create(form: KeyForm) -> HttpResponseBase:
            days = form.cleaned_data["days"]
            _, secret = services.create_key(
                actor=request.actor,
                email=request.user.get_username(),
                name=form.cleaned_data["name"],
                expires_at=timezone.now() + timedelta(days) if days else None,
                **form.grant(),
            )
            about = "Copy this key now. It cannot be shown again."
            context = {
                "title": "New API key",
                "about": about,
                "secret": secret,
                "back": self.crumbs()[0],
            }
            return render_page(request, "counterfoil/secret.html", context)

        form = KeyForm(**posted(request))
        return form_page(
            request, form, create, title="Create a key", submit="Create", crumbs=self.crumbs()
        )

    @page(OWNER)
    def revoke(self, request: SiteRequest, key: ApiKey) -> HttpResponseBase:
        def revoke(form: forms.Form) -> str:
            services.revoke_key(actor=request.actor, key=key)
            return done(request, f"Revoked {key}.", self.url())

        return form_page(
            request,
            forms.Form(**posted(request)),
            revoke,
            title="Revoke key",
            about="Every program that uses this key stops working at once.",
            submit="Revoke",
            dangerous=True,
            crumbs=self.crumbs(key),
        )
