from typing import Any
from urllib.parse import urlsplit

from django import forms

from orders.connectors.forms import PaceField, SecretField, SettingsForm
from orders.connectors.models import ConnectionRole
from orders.connectors.webhook.events import EVENT_TYPES, EVENTS
from tenants.base.outbound import check_address
from tenants.web.forms import refusals_as_errors


class WebhookForm(SettingsForm):
    derived = ("origin",)
    only_for_shop = ("actions",)
    only_for_mail = ("postal_address", "mails_per_minute")

    url = SecretField(
        label="Address",
        widget=forms.URLInput(attrs={"autocomplete": "off"}),
        help_text="It often holds a token, so only its host is shown again.",
    )
    actions = forms.MultipleChoiceField(
        label="The receiver can",
        choices=[(kind, kind.replace("_", " ").capitalize()) for kind in EVENTS],
        initial=list(EVENTS),
        widget=forms.CheckboxSelectMultiple,
        help_text="Nothing else can be proposed for this store.",
    )
    after_lost_reply = forms.ChoiceField(
        label="When a reply is lost",
        choices=(
            ("person", "A person decides. The receiver needs to do nothing more"),
            ("ask", "Ask the receiver. It answers delivery.lookup events"),
            ("resend", "Send it again. The receiver ignores a webhook-id that it has seen"),
        ),
        initial="person",
        widget=forms.RadioSelect,
    )
    postal_address = forms.CharField(
        max_length=300,
        required=False,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="For the foot of every mail. Leave blank only if the receiver adds it.",
    )
    mails_per_minute = PaceField()
    events = forms.MultipleChoiceField(
        label="Tell it of",
        choices=[(name, f"{event.label} ({name})") for name, event in EVENT_TYPES.items()],
        initial=list(EVENT_TYPES),
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        is_for_events = self.role == ConnectionRole.EVENTS
        for name in ("actions", "after_lost_reply") if is_for_events else ("events",):
            del self.fields[name]

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        if url:
            with refusals_as_errors():
                check_address(url)
        return url

    def cleaned_settings(self) -> dict[str, Any]:
        parts = urlsplit(self.cleaned_data["url"])
        origin = {"origin": f"{parts.scheme}://{parts.netloc}"[:300]} if parts.netloc else {}
        return super().cleaned_settings() | origin
