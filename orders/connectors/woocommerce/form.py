import re
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.core.validators import RegexValidator

from orders.connectors.forms import SecretField, SettingsForm
from orders.connectors.woocommerce.statuses import CORE
from tenants.base.outbound import check_address
from tenants.web.forms import refusals_as_errors

# People paste the address of the page that they are on.
_INNER_PAGE = re.compile(r"/(wp-admin|wp-json|wp-login\.php)(/.*)?$")


def _key_field(prefix: str, help_text: str = "") -> SecretField:
    advice = f"It starts with {prefix}, and has no spaces. Copy it again."
    return SecretField(
        validators=[RegexValidator(rf"^{prefix}[0-9A-Za-z_]+\Z", advice)], help_text=help_text
    )


class StatusesField(forms.CharField):
    """Slugs with commas between them."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, max_length=500, **kwargs)

    def clean(self, value: Any) -> str:
        words = super().clean(value).lower().split(",")
        slugs = ["-".join(word.split()).removeprefix("wc-") for word in words if word.strip()]
        if core := CORE.keys() & slugs:
            raise forms.ValidationError(f"{min(core)} is WooCommerce's own, so leave it out.")
        return ", ".join(slugs)


class WooCommerceForm(SettingsForm):
    fixed = ("url",)

    url = forms.CharField(
        label="Shop address", max_length=200, help_text="Such as https://shop.example.com."
    )
    consumer_key = _key_field(
        "ck_", "Make a Read/Write key under WooCommerce > Settings > Advanced > REST API."
    )
    consumer_secret = _key_field("cs_")
    webhooks = forms.BooleanField(
        required=False,
        label="Let WooCommerce announce changes",
        help_text="They then arrive in about a minute, not ten. The shop must be able to reach us.",
    )
    consent_key = forms.CharField(
        required=False,
        max_length=255,
        label="Field that holds marketing consent",
        help_text="The meta key in which a plugin stores a ticked box. Blank reads no consent.",
    )
    paid_statuses = StatusesField(
        help_text="Statuses that a plugin has added and that count as sales, such as packed."
    )
    unpaid_statuses = StatusesField(help_text="Those that do not count, such as quote-sent.")

    def clean_url(self) -> str:
        given = self.cleaned_data["url"]
        url = given if "://" in given else f"https://{given}"
        with refusals_as_errors():
            check_address(url)
        parts = urlsplit(url)
        path = _INNER_PAGE.sub("", parts.path).rstrip("/")
        return f"{parts.scheme}://{parts.netloc.lower()}{path}"

    def clean_webhooks(self) -> bool:
        wanted: bool = self.cleaned_data["webhooks"]
        if wanted and not settings.COUNTERFOIL_URL.startswith("https://"):
            raise forms.ValidationError("This needs a public https:// address in COUNTERFOIL_URL.")
        return wanted

    def clean_unpaid_statuses(self) -> str:
        unpaid: str = self.cleaned_data["unpaid_statuses"]
        paid = self.cleaned_data.get("paid_statuses", "")
        if unpaid and (both := set(unpaid.split(", ")) & set(paid.split(", "))):
            raise forms.ValidationError(f"{min(both)} cannot be both paid and unpaid.")
        return unpaid
