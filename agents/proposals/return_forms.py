from typing import Any

from django import forms

from orders.returns.policy import Facts
from orders.returns.queries import variants_like
from orders.returns.requests import (
    MOST_UNITS,
    Cancellation,
    Exchange,
    Refund,
    Replacement,
    ReturnRequest,
)
from orders.returns.units import Unit
from tenants.accounts.models import Store
from tenants.web.forms import MoneyField


class ReturnForm(forms.Form):
    def __init__(self, store: Store, facts: Facts, *, may_except: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.store, self.facts = store, facts
        self.add_fields(facts.open_units(MOST_UNITS))
        if may_except:
            self.fields["exception_reason"] = forms.CharField(
                label="Reason for an exception",
                max_length=500,
                required=False,
                help_text="Only to go against the policy. No unit is ever paid twice.",
            )

    def add_fields(self, units: list[Unit]) -> None:
        pass

    def request(self) -> ReturnRequest:
        raise NotImplementedError


class CancellationForm(ReturnForm):
    def request(self) -> ReturnRequest:
        return Cancellation(kind="cancellation", order=self.facts.number)


class RefundForm(ReturnForm):
    def add_fields(self, units: list[Unit]) -> None:
        self.fields["units"] = forms.MultipleChoiceField(
            label="Items",
            choices=[(unit.name, self._label(unit)) for unit in units],
            widget=forms.CheckboxSelectMultiple,
        )
        if any(unit.line.on_sale for unit in units):
            self.fields["defect_quote"] = forms.CharField(
                label="The customer's sentence about a defect",
                max_length=500,
                required=False,
                help_text="Word for word. A sale item is refunded only for a defect.",
            )

    def request(self) -> ReturnRequest:
        return Refund(
            kind="refund",
            order=self.facts.number,
            units=list(dict.fromkeys(self.cleaned_data["units"])),
            defect_quote=self.cleaned_data.get("defect_quote") or None,
        )

    def _label(self, unit: Unit) -> str:
        sale = ", a sale item" * unit.line.on_sale
        about = "about " if self.facts.units.why_estimated([unit]) else ""
        return f"{unit.label} ({unit.name}): {about}{self.facts.money(unit.paid_minor)}{sale}"


class AmountForm(forms.Form):
    def __init__(self, facts: Facts, initial_minor: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["amount"] = MoneyField(
            facts.content.currency,
            label="Amount",
            initial=initial_minor,
            help_text=f"At most {facts.money(facts.left_minor)}, which is left on the order.",
        )


class ExchangeForm(ReturnForm):
    def add_fields(self, units: list[Unit]) -> None:
        self.units = {f"piece_{unit.name}": unit for unit in units}
        choices = {sku: self._choices(sku) for sku in {unit.line.sku for unit in units}}
        for field, unit in self.units.items():
            self.fields[field] = forms.ChoiceField(
                label=f"{unit.label} ({unit.name})", choices=choices[unit.line.sku], required=False
            )

    def clean(self) -> None:
        if not any(map(self.cleaned_data.get, self.units)):
            raise forms.ValidationError("Choose a replacement for at least one item.")

    def request(self) -> ReturnRequest:
        replacements = [
            Replacement(unit=unit.name, sku=sku)
            for field, unit in self.units.items()
            if (sku := self.cleaned_data[field])
        ]
        return Exchange(kind="exchange", order=self.facts.number, replacements=replacements)

    def _choices(self, sku: str) -> list[tuple[str, str]]:
        choices = [("", "Keep it")]
        for other in variants_like(self.store, sku):
            stock = "stock unknown" if other.available is None else f"{other.available:,} in stock"
            choices.append((other.sku, f"{other.variant or other.product} ({other.sku}), {stock}"))
        return choices
