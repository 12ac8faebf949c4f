"""The fields of each step. A form is bound to what was typed, and to defaults for the rest."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import pydantic
from django import forms

from agents.actions.codes import DiscountCode
from agents.actions.message import MAX_BODY, MAX_SUBJECT, Message
from agents.actions.registry import campaign_kinds
from agents.builder.audiences import audiences, is_ready_made, less_likely_buyers
from agents.campaigns.models import DEFAULT_HOLDOUT_PERCENT, DEFAULT_REENTRY_DAYS, Campaign
from agents.campaigns.services import MAX_REENTRY_DAYS, MAX_WEIGHT
from agents.controls.models import Policy
from agents.proposals.services import MAX_HOLDOUT_PERCENT
from orders.connectors.capabilities import require_supported
from orders.segments.forecasts import forecast_behind
from orders.segments.models import Segment
from orders.segments.ready_made import LIKELY_PERCENT
from tenants.accounts.models import Store
from tenants.base.refusals import NotFound, Refusal
from tenants.web.forms import refusals_as_errors

NO_OFFER = "none"
WITH_AN_OFFER = Message(
    subject="Your code for {{offer}} at {{shop}}",
    body="Hi {{first_name}},\n\nThank you for shopping with us. Here is a code for {{offer}}, "
    "just for you:\n\n{{code}}\n\nEnter it at the checkout by {{expires_on}}.\n\n"
    "See you soon,\n{{shop}}",
)
WITHOUT_AN_OFFER = Message(
    subject="A hello from {{shop}}",
    body="Hi {{first_name}},\n\nThank you for shopping with us. We would love to see you again, "
    "so come and have a look at what is new.\n\nSee you soon,\n{{shop}}",
)
_KIND_LABELS = {"issue_coupon": "An amount off", "percent_coupon": "A percentage off"}


class StepForm(forms.Form):
    def bind(self, typed: Mapping[str, str]) -> None:
        """Call it once the fields are complete. It also validates them."""
        self.is_bound = True
        self.data = {
            self.add_prefix(name): typed.get(name, "" if field.initial is None else field.initial)
            for name, field in self.fields.items()
        }
        for name in self.fields:
            if name.endswith("percent"):
                key = self.add_prefix(name)
                self.data[key] = str(self.data[key]).strip().removesuffix("%")
        self.full_clean()


class AudienceForm(StepForm):
    audience = forms.ChoiceField(
        label="Who is it for?", error_messages={"invalid_choice": "Choose one of these audiences."}
    )
    without_likely = forms.BooleanField(
        label="Leave out those who are likely to buy anyway",
        required=False,
        help_text=f"Their chance in the next 90 days is {LIKELY_PERCENT}% or more, so a discount "
        "would mostly pay for orders that were coming.",
    )
    name = forms.CharField(
        label="Name of the campaign",
        max_length=100,
        required=False,
        help_text="Shoppers never see it. Left blank, it takes the audience's name.",
    )
    holdout_percent = forms.IntegerField(
        label="Hold out (per cent)",
        initial=DEFAULT_HOLDOUT_PERCENT,
        min_value=0,
        max_value=MAX_HOLDOUT_PERCENT,
        help_text="A random share who get nothing. They show what would have happened anyway.",
    )
    reentry_days = forms.IntegerField(
        label="Days before a person can enter again",
        initial=DEFAULT_REENTRY_DAYS,
        min_value=1,
        max_value=MAX_REENTRY_DAYS,
        help_text="When you send again, nobody who entered more recently is included.",
    )

    def __init__(self, typed: Mapping[str, str], campaign: Campaign | None, frozen: bool) -> None:
        super().__init__()
        self.segment: Segment | None = None
        chosen = None
        with suppress(NotFound):
            chosen = Segment.objects.find(typed.get("audience", ""))
        self._audiences = audiences(campaign, chosen)
        groups: dict[str, list[tuple[str, str]]] = {}
        for value, segment in self._audiences.items():
            group = "Ready-made" if is_ready_made(segment) else "Your segments"
            groups.setdefault(group, []).append((value, f"{segment}, in {segment.store}"))
        field = cast(forms.ChoiceField, self.fields["audience"])
        field.choices, field.initial = list(groups.items()), next(iter(self._audiences), "")
        if campaign and frozen:
            self.fields["holdout_percent"].disabled = True
            self.fields["holdout_percent"].initial = campaign.holdout_percent
        self.bind(typed)

    def clean(self) -> None:
        if segment := self._audiences.get(self.data["audience"]):
            if self.cleaned_data["without_likely"]:
                segment = less_likely_buyers(segment)
            with refusals_as_errors():
                forecast_behind(segment.store, segment.rules)
            self.segment = segment


class OfferForm(StepForm):
    """One arm's offer. It has the fields of every kind, and reads only those of the chosen one."""

    kind = forms.ChoiceField(label="What do they get?", widget=forms.RadioSelect)
    name = forms.CharField(
        label="Name in the results",
        max_length=100,
        required=False,
        help_text="Left blank, it is named after its offer.",
    )
    weight = forms.IntegerField(
        initial=1,
        min_value=1,
        max_value=MAX_WEIGHT,
        help_text="Weight 2 gets twice as many people as weight 1.",
    )

    def __init__(self, typed: Mapping[str, str], prefix: str, store: Store, policy: Policy) -> None:
        super().__init__(prefix=prefix)
        self.offer: DiscountCode | None = None
        self._store, self._policy = store, policy
        self._kinds = {n: k for n, k in campaign_kinds().items() if issubclass(k, DiscountCode)}
        own = {n: kind.form_fields(store.currency, policy) for n, kind in self._kinds.items()}
        labels = [(n, _KIND_LABELS.get(n, k.noun.capitalize())) for n, k in self._kinds.items()]
        choice = cast(forms.ChoiceField, self.fields["kind"])
        choice.choices, choice.initial = [*labels, (NO_OFFER, "No discount")], labels[0][0]

        self._chosen = own.get(typed.get("kind", choice.initial), {})
        self._kinds_with: dict[str, list[str]] = {}
        for kind, fields in own.items():
            self.fields.update(fields)
            for name in fields:
                self._kinds_with.setdefault(name, []).append(kind)
        self.fields.update(self._chosen)
        self.bind(typed)

    @property
    def offer_fields(self) -> list[tuple[forms.BoundField, str]]:
        """Each with the kinds that have it. What all kinds share comes last."""
        in_order = sorted(self._kinds_with.items(), key=lambda entry: len(entry[1]))
        return [(self[name], " ".join(kinds)) for name, kinds in in_order]

    def clean_name(self) -> str:
        if self.cleaned_data["name"].casefold() == "holdout":
            raise forms.ValidationError("That is the name of those who get nothing.")
        return str(self.cleaned_data["name"])

    def clean(self) -> None:
        for name in self._kinds_with.keys() - self._chosen.keys():
            self.errors.pop(name, None)
        if self.errors or not (kind := self._kinds.get(self.cleaned_data["kind"])):
            return
        values = {name: self.cleaned_data[name] for name in self._chosen}
        try:
            offer = kind(kind=kind.kind_name(), **values)
            require_supported(self._store, offer.kind)
            offer.check_limits(self._policy, self._store.currency)
        except pydantic.ValidationError as error:
            _add_errors(self, error)
        except Refusal as refusal:
            self.add_error(self._field_for(refusal), refusal.detail)
        else:
            self.offer = offer

    def _field_for(self, refusal: Refusal) -> str:
        suspects = {
            "percent_over_limit": ["percent"],
            "amount_over_limit": ["amount_minor", "allowance_minor"],
        }
        return next((n for n in suspects.get(refusal.code, []) if n in self._chosen), "kind")


class MessageForm(StepForm):
    sends_mail = forms.BooleanField(label="Send them a mail", initial=True, required=False)
    subject = forms.CharField(max_length=MAX_SUBJECT)
    body = forms.CharField(label="Text", max_length=MAX_BODY, widget=forms.Textarea({"rows": 13}))

    def __init__(
        self, typed: Mapping[str, str], prefix: str, *, has_offer: bool, must_mail: bool | None
    ) -> None:
        """`must_mail` is None while the arm is free to have a message or not."""
        super().__init__(prefix=prefix)
        self.message: Message | None = None
        self._has_offer = has_offer
        usual = WITH_AN_OFFER if has_offer else WITHOUT_AN_OFFER
        self.fields["subject"].initial, self.fields["body"].initial = usual.subject, usual.body
        if must_mail is not None:
            self.fields["sends_mail"].disabled, self.fields["sends_mail"].initial = True, must_mail
        self.bind(typed)

    def clean(self) -> None:
        if not self.cleaned_data["sends_mail"]:
            self.errors.clear()
            return
        # Each part is tried beside a harmless other, so that its fault is shown at its own field.
        parts = {n: self.cleaned_data[n] for n in ("subject", "body") if n in self.cleaned_data}
        for name, text in parts.items():
            try:
                alone = Message(**WITHOUT_AN_OFFER.model_dump() | {name: text})
            except pydantic.ValidationError as error:
                _add_errors(self, error)
            else:
                if alone.needs_an_offer and not self._has_offer:
                    unusable = "{{code}}, {{offer}} and {{expires_on}}"
                    self.add_error(name, f"This variation has no discount, so take out {unusable}.")
        if not self.errors:
            self.message = Message(**parts)


def _add_errors(form: Any, error: pydantic.ValidationError) -> None:
    for fault in error.errors():
        form.add_error(fault["loc"][0], fault["msg"].removeprefix("Value error, ") + ".")
