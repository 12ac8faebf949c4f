from typing import Any

from django import forms

from orders.connectors.forms import PaceField, SecretField, SettingsForm
from orders.connectors.smtp.addresses import wire_address
from tenants.base.outbound import check_host
from tenants.web.forms import refusals_as_errors


class SenderField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=254, widget=forms.EmailInput, **kwargs)

    def clean(self, value: Any) -> str:
        if not (given := super().clean(value)):
            return ""
        address = wire_address(given)
        if not (address and address.isascii()):
            raise forms.ValidationError(
                "Give one address, such as hello@example.com, with no accents before the @."
            )
        return address


class SmtpForm(SettingsForm):
    host = forms.CharField(
        label="Server",
        max_length=253,
        help_text="Your mail provider's server for outgoing mail, such as smtp.example.com.",
    )
    port = forms.IntegerField(min_value=1, max_value=65535, initial=587)
    security = forms.ChoiceField(
        label="Encryption",
        choices=(
            ("starttls", "STARTTLS, usually on port 587"),
            ("tls", "TLS, usually on port 465"),
            ("none", "None. Only for a server that this installation lists as its own"),
        ),
        initial="starttls",
        widget=forms.RadioSelect,
    )
    username = forms.CharField(label="User name", max_length=254, required=False)
    password = SecretField(
        required=False, strip=False, help_text="Often an app password or an SMTP key."
    )
    from_address = SenderField(help_text="Your provider must allow you to send from it.")
    from_name = forms.CharField(
        max_length=100, required=False, help_text="Leave blank to use the store's name."
    )
    reply_to = SenderField(
        label="Replies go to", required=False, help_text="Leave blank to use the from address."
    )
    postal_address = forms.CharField(
        max_length=300,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="It stands at the foot of every mail, as the law in many countries requires.",
    )
    mails_per_minute = PaceField()

    def clean_host(self) -> str:
        return str(self.cleaned_data["host"]).lower()

    def clean(self) -> dict[str, Any] | None:
        given = self.cleaned_data
        if self.errors:
            return given
        with refusals_as_errors():
            check_host(given["host"], given["port"], plain=given["security"] == "none")
        # A stored password must not be sent to a server that it was not entered for.
        keeps_password = self.initial.get("username") and self.initial["host"] == given["host"]
        if given["username"] and not (given["password"] or keeps_password):
            self.add_error("password", "Give the password for this user name and server.")
        elif given["password"] and not given["username"]:
            self.add_error("username", "Give the user name that goes with the password.")
        return given
