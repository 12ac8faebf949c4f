"""The form field that says which day a figure or a segment is for."""

from django import forms

from orders.sales.queries import resolve_as_of
from tenants.base.refusals import Refusal
from tenants.web.forms import DayField


def as_of_field() -> DayField:
    return DayField(
        label="As of", required=False, help_text="The day that the data runs to, if left blank."
    )


def check_as_of(form: forms.Form) -> None:
    """For the `clean` of a form that also has a `store`."""
    store, as_of = form.cleaned_data.get("store"), form.cleaned_data.get("as_of")
    if store and as_of:
        try:
            resolve_as_of(store, as_of)
        except Refusal as refusal:
            form.add_error("as_of", refusal.detail)
