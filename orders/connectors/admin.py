from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import admin
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.utils.cache import add_never_cache_headers
from django.utils.html import format_html

from orders.connectors import services
from orders.connectors.forms import SettingsForm
from orders.connectors.models import Connection, ConnectionRole
from orders.connectors.registry import REMOTE_CONNECTORS, connector_of
from orders.connectors.webhook.connector import WebhookConnector
from orders.connectors.webhook.services import rotate_signing_secret
from tenants.accounts.actors import Role
from tenants.web.forms import StoreField
from tenants.web.pages import OPERATOR, Access, done, form_page, posted, render_page
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site

_OWNER = Access(Role.OWNER)


def _choices() -> list[tuple[str, str]]:
    """Each kind in each of its roles. The value names the role only if it is not the usual one."""
    return [
        (
            kind if role == connector.roles[0] else f"{kind}:{role}",
            format_html(
                '<span><strong>{}: {}</strong><br><span class="cf-quiet">{}</span></span>',
                role.label,
                connector.label,
                connector.summary_as(role),
            ),
        )
        for role in ConnectionRole
        for kind, connector in REMOTE_CONNECTORS.items()
        if role in connector.roles
    ]


class ChoiceForm(forms.Form):
    store = StoreField()
    kind = forms.ChoiceField(label="Connect it to", choices=_choices, widget=forms.RadioSelect)

    def kind_and_role(self) -> tuple[str, str]:
        kind, _, role = self.cleaned_data["kind"].partition(":")
        return kind, role or REMOTE_CONNECTORS[kind].roles[0]


class RotationForm(forms.Form):
    keep_old = forms.BooleanField(
        label="Also sign with the old secret for 24 hours",
        initial=True,
        required=False,
        help_text="This gives you time to change the receiver. Untick it if the secret has leaked.",
    )


@admin.register(Connection, site=tenant_site)
class ConnectionAdmin(RecordAdmin):
    intro = (
        "Approved actions go to a store's shop connection, and without one they are only recorded. "
        "Campaign mails go through its mail connection."
    )
    when_empty = "Connect a store, and its approved actions will reach your shop."
    template = "orders/connection.html"
    list_display = ("name", "role", "address", "status_badge", "checked_at", "created_at")
    list_select_related = ("store",)
    ordering = ("-created_at",)

    @admin.display(description="connection")
    def name(self, connection: Connection) -> str:
        return str(connection)

    @admin.display(description="address")
    def address(self, connection: Connection) -> str:
        return connector_of(connection).address

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Connect a store", self.url("new"), primary=True)] * _OWNER.allows(request)

    def record_context(self, request: SiteRequest, record: Connection) -> dict[str, Any]:
        connector, is_webhook = connector_of(record), record.kind == WebhookConnector.kind
        links = []
        if _OWNER.allows(request) and not record.disconnected_at:
            links = [
                Link("Edit", self.url("edit", record)),
                *[Link("Replace the signing secret", self.url("rotate", record))] * is_webhook,
                Link("Disconnect", self.url("disconnect", record)),
            ]
        may_check = OPERATOR.allows(request) and not record.disconnected_at
        return {
            "address": connector.address,
            "actions": connector.supported_actions if record.is_shop else (),
            "held_for": "" if record.disconnected_at else connector.reason_to_hold(),
            "check": ("Send a test" if is_webhook else "Check the connection") * may_check,
            "links": links,
        }

    @page(_OWNER, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        def choose(form: ChoiceForm) -> str:
            chosen = {"store": form.cleaned_data["store"].code, "kind": form.cleaned_data["kind"]}
            _, role = form.kind_and_role()
            services.require_unconnected(form.cleaned_data["store"], role)
            return f"{self.url('connect')}?{urlencode(chosen)}"

        form = ChoiceForm(**posted(request))
        return form_page(
            request, form, choose, title="Connect a store", submit="Next", crumbs=self.crumbs()
        )

    @page(_OWNER, of=False)
    def connect(self, request: SiteRequest) -> HttpResponseBase:
        choice = ChoiceForm(request.GET)
        if not choice.is_valid():
            return redirect(self.url("new"))
        store, (kind, role) = choice.cleaned_data["store"], choice.kind_and_role()
        connector = REMOTE_CONNECTORS[kind]

        def connect(form: forms.Form) -> str | HttpResponseBase:
            connection, secrets = services.connect_store(
                actor=request.actor, store=store, kind=kind, role=role, values=_values(form)
            )
            if secrets:
                return self._show_once(request, connection, secrets)
            return done(request, "Connected. Now check it.", self.url("change", connection))

        return form_page(
            request,
            _settings_form(request, kind, role),
            connect,
            title=f"{connector.label} for {store}",
            about=connector.summary_as(role),
            submit="Connect",
            crumbs=self.crumbs(),
        )

    @page(_OWNER)
    def edit(self, request: SiteRequest, connection: Connection) -> HttpResponseBase:
        def save(form: forms.Form) -> str:
            services.update_connection(
                actor=request.actor, connection=connection, values=_values(form)
            )
            return done(request, "The connection is saved.", self.url("change", connection))

        services.require_connected(connection)
        form = _settings_form(
            request, connection.kind, connection.role, initial=connection.settings, editing=True
        )
        return form_page(request, form, save, title="Edit", submit="Save", **self._on(connection))

    @page(Access(Role.OPERATOR, post_only=True))
    def test(self, request: SiteRequest, connection: Connection) -> HttpResponseBase:
        services.check_connection(actor=request.actor, connection=connection)
        return redirect(self.url("change", connection))

    @page(_OWNER)
    def rotate(self, request: SiteRequest, connection: Connection) -> HttpResponseBase:
        def rotate(form: RotationForm) -> HttpResponseBase:
            secret = rotate_signing_secret(
                actor=request.actor, connection=connection, **form.cleaned_data
            )
            return self._show_once(request, connection, {"signing_secret": secret})

        return form_page(
            request,
            RotationForm(**posted(request)),
            rotate,
            title="Replace the signing secret",
            submit="Make a new secret",
            **self._on(connection),
        )

    @page(_OWNER)
    def disconnect(self, request: SiteRequest, connection: Connection) -> HttpResponseBase:
        def disconnect(form: forms.Form) -> str:
            services.disconnect_store(actor=request.actor, connection=connection)
            return done(request, f"{connection} is disconnected.", self.url())

        return form_page(
            request,
            forms.Form(**posted(request)),
            disconnect,
            title="Disconnect",
            about=(
                "Its secrets are forgotten. Approved work that is waiting for this connection is "
                "cancelled, and a person must decide any outcome that is still unknown."
            ),
            submit="Disconnect",
            dangerous=True,
            **self._on(connection),
        )

    def _on(self, connection: Connection) -> dict[str, Any]:
        return {"record": connection, "crumbs": self.crumbs(connection)}

    def _show_once(
        self, request: SiteRequest, connection: Connection, secrets: Mapping[str, str]
    ) -> HttpResponseBase:
        names = " and ".join(name.replace("_", " ") for name in secrets)
        context = {
            "title": names.capitalize(),
            "about": f"Give this {names} to the other side now. It cannot be shown again.",
            "secret": " ".join(secrets.values()),
            "back": self.crumbs(connection)[-1],
        }
        response = render_page(request, "counterfoil/secret.html", context)
        add_never_cache_headers(response)
        return response


def _settings_form(request: SiteRequest, kind: str, role: str, **options: Any) -> SettingsForm:
    form = REMOTE_CONNECTORS[kind].form(role=role, **options, **posted(request))
    if role != ConnectionRole.SHOP:
        for name in form.only_for_shop:
            form.fields.pop(name, None)
    return form


def _values(form: forms.Form) -> dict[str, Any]:
    return {name: form.cleaned_data[name] for name in form.fields}
