from collections.abc import Mapping
from typing import Any

from django import forms

from orders.connectors.forms import SecretField, SettingsForm
from orders.connectors.queries import live_connections
from orders.connectors.smtp.form import SenderField
from tenants.base.outbound import check_host
from tenants.base.refusals import Conflict
from tenants.web.forms import refusals_as_errors

_SECURITY = (
    ("tls", "TLS, usually on ports 993 and 465"),
    ("starttls", "STARTTLS, usually on ports 143 and 587"),
    ("none", "None. Only for a server that this installation lists as its own"),
)


class HostField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=253, **kwargs)

    def clean(self, value: Any) -> str:
        return str(super().clean(value)).lower()


class MailboxForm(SettingsForm):
    address = SenderField(help_text="The address that customers write to. Replies come from it.")
    imap_host = HostField(label="IMAP server", help_text="For incoming mail: imap.example.com.")
    imap_port = forms.IntegerField(label="IMAP port", min_value=1, max_value=65535, initial=993)
    smtp_host = HostField(label="SMTP server", help_text="For outgoing mail: smtp.example.com.")
    smtp_port = forms.IntegerField(label="SMTP port", min_value=1, max_value=65535, initial=465)
    security = forms.ChoiceField(
        label="Encryption", choices=_SECURITY, initial="tls", widget=forms.RadioSelect
    )
    smtp_security = forms.ChoiceField(
        label="Encryption for SMTP",
        choices=(("", "The same"), ("tls", "TLS"), ("starttls", "STARTTLS")),
        required=False,
        help_text="Some providers want TLS for IMAP, and STARTTLS on port 587 for SMTP.",
    )
    username = forms.CharField(label="User name", max_length=254)
    password = SecretField(strip=False, help_text="Often an app password.")
    authserv_id = HostField(
        label="Your mail server's name",
        required=False,
        help_text=(
            "As it stands first in the Authentication-Results header of mail that you receive. "
            "Without it, no sender counts as verified, and a person approves every request."
        ),
    )

    def clean(self) -> dict[str, Any] | None:
        given = self.cleaned_data
        if self.errors:
            return given
        with refusals_as_errors():
            check_host(given["imap_host"], given["imap_port"], plain=given["security"] == "none")
            check_host(given["smtp_host"], given["smtp_port"], plain=smtp_security(given) == "none")
            self._require_no_other_reader()
        for name in ("username", "password"):
            if not given[name].isprintable():
                self.add_error(name, "Give it on one line.")
        # A stored password must not be sent to a server that it was not entered for.
        has_moved = any(
            self.initial.get(host) != given[host] for host in ("imap_host", "smtp_host")
        )
        if has_moved and given.get("password") == "":
            self.add_error("password", "Give the password again for the new server.")
        return given

    def _require_no_other_reader(self) -> None:
        account = account_of(self.cleaned_data)
        if self.editing and account == account_of(self.initial):
            return
        for other in live_connections().filter(kind="mailbox"):
            if account_of(other.settings) == account:
                detail = f"{other.store.code} reads this mailbox, and only one store may."
                raise Conflict("already_connected", detail)


def account_of(settings: Mapping[str, Any]) -> str:
    """Tells one mailbox from another."""
    return f"{settings['username'].lower()} {settings['imap_host']}"


def smtp_security(settings: Mapping[str, Any]) -> str:
    return str(settings["smtp_security"] or settings["security"])
