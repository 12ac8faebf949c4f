import re

from django import forms

from orders.connectors.forms import SecretField, SettingsForm
from tenants.base.outbound import is_listed


class KlaviyoForm(SettingsForm):
    fixed = ("api_url",)

    api_key = SecretField(
        label="Private API key",
        help_text=(
            "From Settings › API keys in Klaviyo. Give it full access to Events, and read access "
            "to Profiles, Metrics and Flows."
        ),
    )
    api_url = forms.CharField(max_length=200, required=False, widget=forms.HiddenInput)

    def clean_api_key(self) -> str:
        key: str = self.cleaned_data["api_key"]
        if key and not re.fullmatch("[!-~]{7,}", key):
            raise forms.ValidationError(
                "Give a private key, which starts with pk_. The public key of six characters "
                "cannot be used."
            )
        return key

    def clean_api_url(self) -> str:
        """The key goes to Klaviyo only, or to a stand-in that the operator has named."""
        url: str = self.cleaned_data["api_url"].rstrip("/")
        if url and not is_listed(url):
            raise forms.ValidationError("Leave it out, or use a host in OUTBOUND_ALLOWED_HOSTS.")
        return url
