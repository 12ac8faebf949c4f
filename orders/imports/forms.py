from typing import Any, get_args

from django import forms
from django.utils.text import capfirst

from orders.imports.models import Kind, QuarantinedRow
from orders.imports.preview import Preview
from orders.imports.queries import suspect_cells
from orders.imports.reading import vocabulary
from orders.imports.reading.conventions import CustomerMeaning, Options, OrderMeaning
from orders.imports.reading.questions import Choice
from tenants.accounts.models import Store
from tenants.web.forms import StoreField, encoding_field

_FIELD_PREFIX = "map-"
_STATUS_PREFIX = "status-"
_ALWAYS_SHOWN = {
    Kind.ORDERS: {"order_id", "placed_at", "total", "status", "customer_id", "email", "consent"},
    Kind.CUSTOMERS: {"customer_id", "email", "phone", "name", "consent", "consent_at"},
    Kind.PRODUCTS: {"sku", "product", "price", "stock"},
}


class UploadForm(forms.Form):
    file = forms.FileField(
        help_text="CSV, Excel, ods or JSON Lines, just as your shop exported it."
    )
    kind = forms.ChoiceField(
        label="It holds", choices=Kind.choices, initial=Kind.ORDERS, widget=forms.RadioSelect
    )
    store = StoreField(required=False, empty_label="The file has a store column")

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if Store.objects.count() == 1:
            del self.fields["store"]


class MappingForm(forms.Form):
    date_order = forms.ChoiceField(
        label="Dates",
        required=False,
        choices=[
            ("", "Work it out from the file"),
            ("dmy", "Day first: 31/07/2026"),
            ("mdy", "Month first: 07/31/2026"),
            ("ymd", "Year first: 26/07/31"),
        ],
    )
    decimal_mark = forms.ChoiceField(
        label="Amounts",
        required=False,
        choices=[
            ("", "Work it out from the file"),
            (".", "Decimal point: 1,234.50"),
            (",", "Decimal comma: 1.234,50"),
        ],
    )
    store = StoreField(required=False, empty_label="The file has a store column")
    sheet = forms.ChoiceField(required=False)
    encoding = encoding_field()
    remember = forms.BooleanField(
        label="Use these choices for files with the same headers", required=False
    )

    def __init__(self, kind: str, found: Preview, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kind, self.guessed = kind, found.columns
        self._choices: dict[str, Choice] = {}
        if question := found.question:
            self._choices = {choice.flags: choice for choice in question.choices}
            self.fields["answer"] = forms.ChoiceField(
                label=question.sentence,
                choices=[(flags, choice.label) for flags, choice in self._choices.items()],
                required=False,
                widget=forms.RadioSelect,
            )
        meanings = [("", "Hold its rows in quarantine")] + [
            (meaning, capfirst(meaning.replace("_", " ")))
            for meaning in get_args(OrderMeaning if kind == Kind.ORDERS else CustomerMeaning)
        ]
        said = self.initial.get("statuses", {})
        for value in (*said, *found.unknown_statuses):
            self.fields[_STATUS_PREFIX + vocabulary.status_key(value)] = forms.ChoiceField(
                label=value, choices=meanings, required=False, initial=said.get(value, "")
            )
        sheets = [("", "Work it out from the file"), *((name, name) for name in found.sheets)]
        self.fields["sheet"].choices = sheets  # type: ignore[attr-defined]
        self._prominent = _ALWAYS_SHOWN[Kind(kind)] | found.columns.keys()
        choices = [("", "Not in this file"), *((name, name) for name in found.header)]
        for name in vocabulary.synonyms(kind):
            self.fields[_FIELD_PREFIX + name] = forms.ChoiceField(
                label=capfirst(vocabulary.label(name)),
                choices=choices,
                required=False,
                initial=found.columns.get(name, ""),
            )

    def main_columns(self) -> list[forms.BoundField]:
        return [field for name, field in self._columns().items() if name in self._prominent]

    def other_columns(self) -> list[forms.BoundField]:
        return [field for name, field in self._columns().items() if name not in self._prominent]

    def statuses(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith(_STATUS_PREFIX)]

    def answered(self, so_far: Options) -> tuple[str, Options]:
        """The kind of file and its options, with the answer to the question that was asked."""
        said = self._options(so_far)
        choice = self._choices.get(self.cleaned_data.get("answer", ""))
        for name, value in choice.options.items() if choice else ():
            said[name] = {**said[name], **value} if isinstance(value, dict) else value
        if (kind := said.pop("kind", self.kind)) != self.kind:
            said["map"] = {}
        return kind, Options(**said)

    def _options(self, so_far: Options) -> dict[str, Any]:
        """Only what the user has changed is recorded, so the rest is still worked out."""
        chosen = {name: self.cleaned_data[field.name] for name, field in self._columns().items()}
        changed = {n: column for n, column in chosen.items() if column != self.guessed.get(n, "")}
        is_same_sheet = self.cleaned_data["sheet"] == (so_far.sheet or "")
        is_same_text = self.cleaned_data["encoding"] == (so_far.encoding or "")
        meanings = {str(field.label): self.cleaned_data[field.name] for field in self.statuses()}
        return so_far.model_dump() | {
            "statuses": {value: meaning for value, meaning in meanings.items() if meaning},
            # The columns on the page were those of another sheet, or garbled.
            "map": {**so_far.map, **changed} if is_same_sheet and is_same_text else {},
            "date_order": self.cleaned_data["date_order"] or None,
            "decimal_mark": self.cleaned_data["decimal_mark"] or None,
            "sheet": self.cleaned_data["sheet"] or None,
            "encoding": self.cleaned_data["encoding"] or None,
        }

    def _columns(self) -> dict[str, forms.BoundField]:
        prefixed = (field for field in self if field.name.startswith(_FIELD_PREFIX))
        return {field.name.removeprefix(_FIELD_PREFIX): field for field in prefixed}


class RowForm(forms.Form):
    """One box for each cell that the import reads."""

    def __init__(self, row: QuarantinedRow, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        used = set((row.source.reading or {})["columns"].values())
        suspects = suspect_cells(row)
        for at, (name, cell) in enumerate(zip(row.header, row.current_cells, strict=True)):
            # When cells have slipped sideways, any of them may need moving.
            if at in used or row.is_malformed:
                field = forms.CharField(label=name, initial=cell, required=False, strip=False)
                if at in suspects:
                    field.widget.attrs["class"] = "cf-suspect"
                self.fields[f"cell-{at}"] = field

    def values(self) -> dict[str, str]:
        """The cells that were sent, and differ."""
        changed = (name for name in self.changed_data if name in self.data)
        return {str(self.fields[name].label): self.cleaned_data[name] for name in changed}


class ReplaceForm(forms.Form):
    column = forms.ChoiceField(label="In the column")
    old = forms.CharField(
        label="Where it says", required=False, help_text="Leave blank for blank cells."
    )
    new = forms.CharField(label="It means", required=False)

    def __init__(self, header: list[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["column"].choices = [(name, name) for name in header]  # type: ignore[attr-defined]
