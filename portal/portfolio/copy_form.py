"""Asks for all that cannot be carried from one store to another without a guess.

Build it and validate it in the other store's scope, from a campaign whose store and segment have
already been read.
"""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

import pydantic
from django import forms

from agents.actions.message import MAX_BODY, MAX_SUBJECT, Message
from agents.builder.drafts import usual_name
from agents.campaigns.models import Campaign
from agents.controls.policy import current_policy
from agents.proposals.arms import Arm
from agents.proposals.services import require_allowed
from orders.segments.forecasts import forecast_behind
from orders.segments.rules import FIELDS, Condition, describe
from orders.segments.texts import TextRules
from tenants.accounts.models import Store
from tenants.base.money import format_money, to_decimal
from tenants.base.refusals import Refusal, invalid_fields
from tenants.web.forms import MoneyField

_LINK = re.compile(r"https?://|www\.", re.IGNORECASE)


class CopyForm(forms.Form):
    name = forms.CharField(label="Name of the copy", max_length=100)
    segment_name = forms.CharField(label="Name of its audience", max_length=100)

    def __init__(self, campaign: Campaign, store: Store, **kwargs: Any) -> None:
        names = {"name": campaign.name, "segment_name": campaign.segment.name}
        super().__init__(initial=names, **kwargs)
        self._campaign, self._store, self._policy = campaign, store, current_policy()
        self._texts = TextRules(store, store.today(), None)
        self.changes_currency = store.currency != campaign.store.currency
        self.rules = deepcopy(campaign.segment.rules)
        self.arms: list[Arm] = []
        self._asked: dict[str, tuple[dict[str, Any], int]] = {}  # a condition, and which value
        self._sections: dict[str, list[str]] = {"": [*names]}
        for number, condition in enumerate(_conditions(self.rules)):
            self._ask_about_condition(f"rule{number}", condition)
        if any(FIELDS[one["field"]].kind == "text" for one, _ in self._asked.values()):
            keep = forms.BooleanField(
                label="Keep what this store does not have yet", required=False
            )
            self._add("Audience", "keep_missing", keep)
        for number, arm in enumerate(campaign.parsed_arms):
            self._ask_about_arm(f"arm{number}", arm)

    @property
    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(title, [self[name] for name in names]) for title, names in self._sections.items()]

    def clean(self) -> None:
        if self.errors:
            return
        for name, (condition, place) in self._asked.items():
            value = self.cleaned_data[name]
            if isinstance(condition["value"], list):
                condition["value"][place] = value
            else:
                condition["value"] = value
            is_text = FIELDS[condition["field"]].kind == "text"
            if is_text and self._lacks(condition, value) and not self.cleaned_data["keep_missing"]:
                self.add_error(
                    name, f"{self._store} has no such thing. Change it, or tick to keep it."
                )
        try:
            forecast_behind(self._store, self.rules)
        except Refusal as refusal:
            self.add_error(None, refusal.detail)
        for number, arm in enumerate(self._campaign.parsed_arms):
            try:
                self.arms.append(self._adapted(f"arm{number}", arm))
            except pydantic.ValidationError as error:
                self.add_error(None, f"“{arm.name}”: {invalid_fields(error).detail}")
            except Refusal as refusal:
                self.add_error(None, f"“{arm.name}”: {refusal.detail}")

    def _ask_about_condition(self, prefix: str, condition: dict[str, Any]) -> None:
        rule, currency = Condition(**condition), self._campaign.store.currency
        about = FIELDS[rule.field]
        for place, value in enumerate(rule.values):
            field: forms.Field
            if about.kind == "money" and self.changes_currency:
                label = f"In place of {format_money(value, currency)}"
                field = MoneyField(self._store.currency, label=label)
                field.help_text = f"The rule says that {describe(rule, currency)}."
            elif about.kind == "text" and self._lacks(condition, value):
                field = forms.CharField(label=about.label, initial=value, max_length=100)
                field.help_text = f"Nothing in {self._store} matches “{value}”."
            else:
                continue
            self._asked[f"{prefix}-{place}"] = condition, place
            self._add("Audience", f"{prefix}-{place}", field)

    def _ask_about_arm(self, prefix: str, arm: Arm) -> None:
        source, section = self._campaign.store, f"Variation: {arm.name}"
        name = forms.CharField(label="Name in the results", max_length=100, required=False)
        name.help_text = "Left blank, it is named after its offer."
        is_usual = arm.name == usual_name(arm.offer, source.currency)
        may_name_an_amount = self.changes_currency and re.search(r"\d", arm.name)
        name.initial = "" if arm.offer and (is_usual or may_name_an_amount) else arm.name
        self._add(section, f"{prefix}-name", name)
        fields = arm.offer.form_fields(self._store.currency, self._policy) if arm.offer else {}
        for key, field in fields.items():
            field.initial = value = getattr(arm.offer, key)
            if isinstance(field, MoneyField):
                field.initial = to_decimal(value, self._store.currency)
                if self.changes_currency and value:
                    field.initial = None
                    field.help_text = f"It was {format_money(value, source.currency)}."
            self._add(section, f"{prefix}-{key}", field)
        if message := arm.message:
            subject = forms.CharField(
                label="Subject", max_length=MAX_SUBJECT, initial=message.subject
            )
            body = forms.CharField(label="Text", max_length=MAX_BODY, initial=message.body)
            body.widget, body.help_text = forms.Textarea({"rows": 11}), self._cautions_on(message)
            self._add(section, f"{prefix}-subject", subject)
            self._add(section, f"{prefix}-body", body)

    def _adapted(self, prefix: str, arm: Arm) -> Arm:
        typed = {
            name.removeprefix(f"{prefix}-"): value
            for name, value in self.cleaned_data.items()
            if name.startswith(f"{prefix}-")
        }
        name = typed.pop("name")
        if arm.message:
            arm = replace(
                arm, message=Message(subject=typed.pop("subject"), body=typed.pop("body"))
            )
        if arm.offer:
            arm = replace(arm, offer=type(arm.offer)(**arm.offer.model_dump() | typed))
        require_allowed(self._store, [arm], self._policy)
        return replace(arm, name=name or usual_name(arm.offer, self._store.currency))

    def _cautions_on(self, message: Message) -> str:
        text, source = f"{message.subject}\n{message.body}", self._campaign.store
        if self._store == source:
            return ""
        names = source.names + [source.tenant.name] * (source.tenant_id != self._store.tenant_id)
        named = next((n for n in names if re.search(rf"(?<!\w){re.escape(n)}(?!\w)", text)), "")
        cautions = (
            (named, f"It names {named}. Write {{{{shop}}}} instead."),
            (_LINK.search(text), "It has a link. Check that it leads to the right shop."),
            (self.changes_currency and re.search(r"\d", text), "Check any price that it names."),
        )
        return " ".join(words for applies, words in cautions if applies)

    def _lacks(self, condition: dict[str, Any], value: str) -> bool:
        op = "contains" if condition["op"] == "contains" else "eq"
        return not self._texts.names_something(Condition(condition["field"], op, value))

    def _add(self, section: str, name: str, field: forms.Field) -> None:
        self.fields[name] = field
        self._sections.setdefault(section, []).append(name)


def _conditions(rules: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The stored conditions themselves, so that a change to one changes the rules."""
    if "field" in rules:
        yield rules
        return
    (inner,) = rules.values()
    for part in inner if isinstance(inner, list) else [inner]:
        yield from _conditions(part)
