"""How a file is to be read: its columns, and the conventions that each of them follows."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from operator import itemgetter
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field, ValidationError

from orders.files.amounts import AmountSurvey, currency_code
from orders.files.cells import clean, squash
from orders.files.dates import DateStyle, DateSurvey
from orders.files.records import Malformed, Record
from orders.files.table import Table
from orders.files.text import code_page_named
from orders.imports.reading.headers import date_order_in, unit_in
from orders.imports.reading.mapping import ColumnMap, parse_pairs, values_in
from orders.imports.reading.shared_addresses import SharedAddresses
from orders.imports.reading.vocabulary import OPT_OUT_DATES, status_key
from tenants.accounts.models import Store
from tenants.base.money import DIGITS
from tenants.base.refusals import invalid, invalid_fields
from tenants.base.schemas import Sentence, StrictSchema

DATE_FIELDS = frozenset(
    {"placed_at", "updated_at", "cancelled_at", "shipped_at", "delivered_at"}
    | {"consent_at", "opted_in_at", *OPT_OUT_DATES}
)
COUNT_FIELDS = frozenset({"quantity", "stock"})
MONEY_FIELDS = frozenset(
    {"total", "refunded", "shipping", "discount", "tax", "price"}
    | {"unit_price", "line_total", "line_discount", "compare_at_price"}
    | {"allocated_discount", "line_tax", "subtotal", "total_after_refunds", "net_sales"}
    | {"shipping_discount", "shipping_tax", "gift_wrap", "gift_wrap_tax", "balance_due"}
)

# The options that are given as pairs, each with its flag and an example.
_WITH_TAX = re.compile("in[ck](l|luding)?(vat|tax|gst|mwst)|brutto|ttc$")
_PAIRS = {
    "map": ("map", "total=Amount"),
    "statuses": ("status", "Done=paid"),
    "charges": ("charge", "shipping=order"),
}
OrderMeaning = Literal[
    "paid", "partially_paid", "pending", "failed", "cancelled", "refunded", "partially_refunded",
    "not_a_sale",
]  # fmt: skip
CustomerMeaning = Literal["unsubscribed", "unchanged"]
Charge = Literal["shipping", "discount", "tax", "refunded"]


class Options(StrictSchema):
    """What the user has said about a file."""

    map: Annotated[dict[Sentence, Sentence], Field(max_length=100)] = {}
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    overlap: Literal["same", "new"] | None = None
    sheet: Sentence | None = None
    encoding: Annotated[Sentence, AfterValidator(code_page_named)] | None = None
    statuses: Annotated[
        dict[Sentence, Literal[OrderMeaning, CustomerMeaning]], Field(max_length=200)
    ] = {}
    charges: dict[Charge, Literal["order", "line"]] = {}


def options_from(given: Mapping[str, Any]) -> Options:
    """From a command's flags or a request's fields, where pairs are a list or one JSON object."""
    said = {name: given[name] for name in Options.model_fields if given.get(name) is not None}
    try:
        for name, (flag, example) in _PAIRS.items():
            pairs = given.get(flag) or []
            is_json = len(pairs) == 1 and pairs[0].startswith("{")
            said[name] = json.loads(pairs[0]) if is_json else parse_pairs(pairs, example)
        return Options(**said)
    except ValidationError as error:
        raise invalid_fields(error) from None
    except ValueError:
        raise invalid(f"{flag}: this is not valid JSON.") from None


class Habits(NamedTuple):
    """What earlier files with the same headers showed. It decides only what a file leaves open."""

    date_order: str | None = None
    decimal_mark: str | None = None


@dataclass
class ImportPlan:
    """Stored with the import, so that a corrected row is later read just as its file was."""

    header: list[str]
    columns: dict[str, int]
    preset: str = ""
    fixed: dict[str, str] = field(default_factory=dict)
    guest_ids: list[str] = field(default_factory=list)
    per_line: list[str] = field(default_factory=list)
    patterns: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    date_styles: dict[str, DateStyle] = field(default_factory=dict)
    decimal_marks: dict[str, str] = field(default_factory=dict)
    proven_mark: str | None = None  # It was told, or the file's text shows it.
    statuses: dict[str, str] = field(default_factory=dict)  # by `status_key`
    events: dict[str, str] = field(default_factory=dict)
    tax_added_in: list[str] | None = None  # With None, tax is added to the prices in any currency.
    has_summary_rows: bool = False
    store_zone: str = ""
    # The user chose these fields' columns for words that matter, so none may go unknown.
    strict: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def has_lines(self) -> bool:
        return "unit_price" in self.columns or "line_total" in self.columns

    def unit(self, name: str) -> str:
        """The currency, time zone, `cents` or `minor` that a field's header names, if any."""
        if name not in self.columns:
            return ""
        return unit_in(self.header[self.columns[name]])[1] or self.units.get(name, "")

    def summary(self) -> dict[str, Any]:
        used = set(self.columns.values())
        return {
            "preset": self.preset or None,
            "rows_are": "lines" if self.has_lines else "records",
            "columns": {name: self.header[at] for name, at in self.columns.items()},
            "unused_columns": [name for at, name in enumerate(self.header) if at not in used],
            "date_orders": {n: s.order for n, s in self.date_styles.items() if s.order},
            "decimal_marks": self.decimal_marks,
            "notes": self.notes,
        }

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ImportPlan":
        styles = {name: DateStyle(**style) for name, style in stored["date_styles"].items()}
        known = {own.name: stored[own.name] for own in fields(cls) if own.name in stored}
        return cls(**{**known, "date_styles": styles})


class Survey:
    """Watches every row go by, and then decides each column's convention."""

    def __init__(self, table: Table, mapped: ColumnMap) -> None:
        self.table, self.mapped = table, mapped
        named, self.patterns = mapped.named, mapped.patterns
        self.dates = {
            name: DateSurvey(column, is_in_workbook=bool(table.sheets))
            for name, column in named.items()
            if name in DATE_FIELDS
        }
        self.amounts = {
            n: AmountSurvey(c) for n, c in named.items() if n in MONEY_FIELDS | COUNT_FIELDS
        }
        self.currencies: set[str] = set()
        self.addresses_of_zero: set[str] = set()
        self.shared_addresses = SharedAddresses(mapped.columns)

    def add(self, records: Sequence[Record]) -> None:
        rows = [cells for _, cells in records if not isinstance(cells, Malformed)]
        self.shared_addresses.add(records)
        columns = self.mapped.columns
        surveys: dict[str, DateSurvey | AmountSurvey] = {**self.dates, **self.amounts}
        for name, survey in surveys.items():
            column = list(map(itemgetter(columns[name]), rows))
            if pattern := self.patterns.get(name):
                column = [value for cell in column for value in values_in(cell, pattern) or [cell]]
            survey.add(column)
        if "currency" in columns:
            cells = set(map(itemgetter(columns["currency"]), rows))
            self.currencies |= set(filter(None, map(currency_code, cells)))
        if {"customer_id", "email"} <= columns.keys() and len(self.addresses_of_zero) < 2:
            id_at, email_at = columns["customer_id"], columns["email"]
            cells = {row[email_at] for row in rows if row[id_at] in ("0", "0.0")}
            self.addresses_of_zero |= {clean(cell).lower() for cell in cells if "@" in cell}

    def conclude(self, options: Options, stores: Sequence[Store], habits: Habits) -> ImportPlan:
        preset = self.mapped.preset
        plan = unsurveyed(self.mapped, options)
        plan.notes += self._notes(options) + self.shared_addresses.notes()
        store_currencies, zones = {s.currency for s in stores}, {str(s.zone) for s in stores}
        plan.store_zone = zones.pop() if len(zones) == 1 else ""
        if len(self.addresses_of_zero) > 1 and "0" not in plan.guest_ids:
            plan.guest_ids = [*plan.guest_ids, "0"]
            plan.notes.append("The customer id 0 has several addresses, so it counts as none.")
        orders = {order for survey in self.dates.values() for order in survey.proven_orders()}
        for name, dates in self.dates.items():
            usual = date_order_in(dates.column) or habits.date_order or preset.date_order
            plan.date_styles[name] = dates.style(
                told=options.date_order, elsewhere=orders, usual=usual
            )
        if options.decimal_mark:
            plan.proven_mark = options.decimal_mark
            plan.decimal_marks = dict.fromkeys(self.amounts, options.decimal_mark)
            return plan

        marks = {mark for survey in self.amounts.values() if (mark := survey.proven_mark())}
        plan.proven_mark = min(marks) if len(marks) == 1 else None
        if self.table.layout.has_native_numbers:
            marks.add(".")
        elif habits.decimal_mark and not marks:
            marks.add(habits.decimal_mark)
        in_header = {plan.unit(name) for name in self.amounts} & DIGITS.keys()
        digits = {DIGITS[code] for code in self.currencies or in_header or store_currencies}
        for name, amounts in self.amounts.items():
            plan.decimal_marks[name] = amounts.decimal_mark(
                elsewhere=marks,
                currency_digits=2 if name in COUNT_FIELDS or len(digits) != 1 else min(digits),
                separator=self.table.detected.get("separator"),
            )
        return plan

    def _notes(self, options: Options) -> list[str]:
        """What was left unread and could change the figures."""
        notes = []
        read, others = (self.table.detected.get(name) for name in ("sheet", "unused_sheets"))
        if self.table.continued:
            notes.append(f"These sheets were read as one table, with running line numbers: {read}.")
        if others:
            notes.append(f"These sheets were not read: {others}. Choose one with --sheet.")
        if self.table.is_in_code_page and not options.encoding:
            notes.append(
                "The text is not UTF-8, and was read as Western European (cp1252). "
                "If it is in another code page, such as cp1250, name that with --encoding."
            )
        return notes


def unsurveyed(mapped: ColumnMap, options: Options) -> ImportPlan:
    preset, price = (
        mapped.preset,
        mapped.named.get("unit_price", mapped.named.get("line_total", "")),
    )
    return ImportPlan(
        header=mapped.header,
        columns=dict(mapped.columns),
        preset=preset.name,
        fixed={name: value for name, value in preset.fixed.items() if name not in mapped.columns},
        guest_ids=preset.guest_ids,
        per_line=list(preset.per_line),
        units=preset.units,
        statuses={status_key(k): said for k, said in (preset.statuses | options.statuses).items()},
        strict=[name for name in ("event", "list_status") if options.map.get(name)],
        patterns=mapped.patterns,
        events=preset.events,
        tax_added_in=[] if _WITH_TAX.search(squash(price)) else preset.tax_added_in,
        has_summary_rows=preset.has_summary_rows,
    )
