"""The segment builder. Its rows fall in three groups, which covers most rules without nesting."""

import csv
import io
import re
from decimal import Decimal
from typing import Any

from django import forms

from orders.sales.as_of import as_of_field, check_as_of
from orders.segments import rules
from orders.segments.forecasts import forecast_behind
from orders.segments.rules import FIELDS, MAX_CONDITIONS, Condition, Group
from tenants.base.money import to_decimal, to_minor
from tenants.base.refusals import Refusal
from tenants.web.forms import StoreField, refusals_as_errors

GROUPS = {"all": "Every one of these", "any": "At least one of these", "none": "None of these"}
_TEXT_OPERATORS = {"in": "is one of", "contains": "contains"}
_ROW = re.compile(rf"(({'|'.join(GROUPS)})-[0-9]{{1,6}})-field")

Rows = dict[str, list[dict[str, Any]]]


class SnapshotForm(forms.Form):
    as_of = as_of_field()
    limit = forms.IntegerField(
        label="At most this many customers",
        required=False,
        min_value=1,
        max_value=10**9,
        help_text="Optional. Those who have spent the most are kept.",
    )


class FieldSelect(forms.Select):
    """Tells the page's script what kind of value each field takes."""

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["attrs"]["data-kind"] = FIELDS[value].kind
        return option


class RuleForm(forms.Form):
    field = forms.ChoiceField(
        choices=[(name, field.label) for name, field in FIELDS.items()],
        widget=FieldSelect({"aria-label": "What to look at"}),
    )
    op = forms.ChoiceField(
        choices=[*FIELDS["order_count"].operators.items(), *_TEXT_OPERATORS.items()],
        initial="gte",
        widget=forms.Select({"aria-label": "Comparison"}),
    )
    value = forms.CharField(required=False, widget=forms.TextInput({"aria-label": "Value"}))
    upper = forms.CharField(required=False, widget=forms.TextInput({"aria-label": "Upper value"}))

    def __init__(self, currency: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.currency = currency

    def clean(self) -> dict[str, Any] | None:
        """Gives the row as a rule."""
        if self.errors:
            return None
        name, op, typed = (self.cleaned_data[key] for key in ("field", "op", "value"))
        field = FIELDS[name]
        value: Any
        if field.kind == "text":
            texts = _split(typed)
            if not texts:
                raise forms.ValidationError(f"{field.label}: type one, or several with commas.")
            value = texts if len(texts) > 1 else texts[0]
            if op != "contains":
                op = "in" if len(texts) > 1 else "eq"
        elif op == "between":
            value = [self._number(field, text) for text in (typed, self.cleaned_data["upper"])]
        else:
            value = self._number(field, typed)
        rule = {"field": name, "op": op, "value": value}
        try:
            rules.parse_rules(rule)
        except Refusal as refusal:
            advice = refusal.detail.partition(": ")[2].replace("`", "“", 1).replace("`", "”")
            raise forms.ValidationError(f"{field.label}: {advice}") from None
        return rule

    def _number(self, field: rules.Field, text: str) -> int:
        low, high = field.range
        if field.kind == "money":
            try:
                return to_minor(text, self.currency)
            except Refusal as refusal:
                advice = refusal.detail if text else f"type an amount in {self.currency}."
                raise forms.ValidationError(f"{field.label}: {advice}") from None
        if not (re.fullmatch("[0-9]{1,10}", text) and low <= int(text) <= high):
            raise forms.ValidationError(
                f"{field.label}: type a whole number from {low} to {high:,}."
            )
        return int(text)


class SegmentForm(SnapshotForm):
    """`initial` may have `rules`, and so does `cleaned_data`."""

    name = forms.CharField(max_length=100)
    store = StoreField()
    require_consent = forms.BooleanField(
        label="Only customers who have agreed to marketing",
        initial=True,
        required=False,
        help_text="Untick for analysis or tags. A coupon never goes to anyone without consent.",
    )

    field_order = ("name", "store", "as_of", "limit", "require_consent")

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rows: dict[str, list[RuleForm]] = {group: [] for group in GROUPS}
        if not self.is_bound:
            currency = getattr(self.initial.get("store"), "currency", "")
            for group, rows in (rows_of(self.initial["rules"], currency) or {}).items():
                self.rows[group] = [
                    RuleForm(currency, prefix=f"{group}-{n}", initial=row)
                    for n, row in enumerate(rows)
                ]

    def groups(self) -> list[tuple[str, str, list[RuleForm], RuleForm]]:
        """Each group's key, title and rows, and a blank row for the page's script to copy."""
        return [
            (group, title, self.rows[group], RuleForm("", prefix=f"{group}-NEW"))
            for group, title in GROUPS.items()
        ]

    def clean(self) -> None:
        check_as_of(self)
        store = self.cleaned_data.get("store")
        for found in filter(None, map(_ROW.fullmatch, self.data)):
            row = RuleForm(store.currency if store else "USD", data=self.data, prefix=found[1])
            self.rows[found[2]].append(row)
        rows = [row for group in self.rows.values() for row in group]
        if len(rows) > MAX_CONDITIONS:
            raise forms.ValidationError(f"Use at most {MAX_CONDITIONS} rules.")
        if faults := [fault for row in rows for each in row.errors.values() for fault in each]:
            raise forms.ValidationError(faults)
        every, some, none = ([row.cleaned_data for row in self.rows[group]] for group in GROUPS)
        self.cleaned_data["rules"] = {
            "all": [*every, *[{"any": some}] * bool(some), *({"not": rule} for rule in none)]
        }
        if store and not self.has_error("as_of"):
            with refusals_as_errors():
                forecast_behind(store, self.cleaned_data["rules"], self.cleaned_data["as_of"])


def rows_of(stored: dict[str, Any], currency: str) -> Rows | None:
    """The rules as the builder's rows, or None if they nest more than it can show."""
    rows: Rows = {group: [] for group in GROUPS}
    for part in rules.requirements(rules.parse_rules(stored)):
        group = {"any": "any", "not": "none"}[part.kind] if isinstance(part, Group) else "all"
        if group == "any" and rows[group]:
            return None
        for rule in part.rules if isinstance(part, Group) else [part]:
            if not isinstance(rule, Condition):
                return None
            rows[group].append(_row_of(rule, currency))
    return rows


def _row_of(rule: Condition, currency: str) -> dict[str, Any]:
    kind = FIELDS[rule.field].kind
    values: list[str | int | Decimal] = rule.values
    if kind == "text":
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(values)
        op = "in" if rule.op == "eq" else rule.op
        return {"field": rule.field, "op": op, "value": line.getvalue()}
    if kind == "money":
        values = [to_decimal(int(minor), currency) for minor in values]
    return {
        "field": rule.field,
        "op": rule.op,
        **dict(zip(("value", "upper"), values, strict=False)),
    }


def _split(typed: str) -> list[str]:
    """Splits at commas outside double quotes, since a product's name may have a comma."""
    try:
        cells = next(csv.reader([typed], skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells if cell.strip()]
