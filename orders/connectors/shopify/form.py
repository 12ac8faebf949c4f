import re
from typing import Any

from django import forms
from django.conf import settings

from orders.connectors.forms import SecretField, SettingsForm

_SHOP = re.compile(
    r"(?:https?://)?(?:admin\.shopify\.com/store/([a-z0-9][a-z0-9-]*)(?:/.*)?"
    r"|([a-z0-9][a-z0-9-]*)(?:\.myshopify\.com(?:/.*)?)?)"
)
_ORIGIN = re.compile(r"https?://([a-z0-9.:\[\]-]+)/?")
_HEADER_SAFE = r"^[!-~]+\Z"


def origin_of(shop: str) -> str:
    return shop if "://" in shop else f"https://{shop}"


class ShopifyForm(SettingsForm):
    fixed = ("shop",)

    shop = forms.CharField(max_length=200, help_text="Such as northfold.myshopify.com.")
    client_id = forms.CharField(
        max_length=200, required=False, help_text="From your app's settings in the Dev Dashboard."
    )
    client_secret = SecretField(required=False)
    access_token = SecretField(
        required=False,
        label="Fixed access token",
        help_text="Only for an older app that has one. Leave the client id blank to use it.",
    )
    webhooks = forms.BooleanField(
        required=False,
        label="Let Shopify announce changes",
        help_text="They then arrive in about a minute, not ten. Shopify must be able to reach us.",
    )
    notify_customers = forms.BooleanField(
        required=False, label="Let Shopify e-mail customers about refunds and cancellations"
    )

    def clean_shop(self) -> str:
        """Credentials go to Shopify only, or to a stand-in that the operator has named."""
        shop = self.cleaned_data["shop"].lower()
        allowed = {host.strip().lower() for host in settings.OUTBOUND_ALLOWED_HOSTS}
        origin = _ORIGIN.fullmatch(shop)
        if origin and allowed & {origin[1], re.sub(r":\d+$", "", origin[1])}:
            return str(shop.rstrip("/"))
        if match := _SHOP.fullmatch(shop):
            return f"{match[1] or match[2]}.myshopify.com"
        raise forms.ValidationError(
            "Give the shop's myshopify.com name, which is under Settings > Domains in Shopify."
        )

    def clean_access_token(self) -> str:
        token: str = self.cleaned_data["access_token"]
        if token and not re.match(_HEADER_SAFE, token):
            raise forms.ValidationError("A token has no spaces or accents. Copy it again.")
        return token

    def clean_webhooks(self) -> bool:
        wanted: bool = self.cleaned_data["webhooks"]
        if wanted and not settings.COUNTERFOIL_URL.startswith("https://"):
            raise forms.ValidationError("This needs a public https:// address in COUNTERFOIL_URL.")
        return wanted

    def clean(self) -> dict[str, Any] | None:
        given = self.cleaned_data
        needed = "client_secret" if given.get("client_id") else "access_token"
        if not self.editing and not self.errors and not given.get(needed):
            raise forms.ValidationError("Give a client id and its secret, or a fixed access token.")
        return given
