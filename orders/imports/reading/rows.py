"""Turns a row's cells into values, by the conventions of its file."""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Any

from orders.files.amounts import Amount
from orders.files.cells import (
    BadCell,
    quoted,
    read_id,
)
from orders.files.records import Malformed
from orders.imports.reading.conventions import MONEY_FIELDS, Reading
from orders.imports.reading.fields import nobody, parser_for
from orders.sales.customer_book import DESCRIPTIONS
from orders.sales.rules import Contact
from tenants.accounts.models import Store
from tenants.base.money import DIGITS, MAX_MINOR, round_to_minor
from tenants.base.refusals import Refusal

Values = dict[str, Any]

_CACHED_CELLS = 5000


class Stores:
    """The stores that an import may write to."""

    def __init__(self, stores: Sequence[Store], default: Store | None) -> None:
        self.all, self.default = stores, default
        names = [store.name.casefold() for store in stores]
        self._by_cell = {n: s for n, s in zip(names, stores, strict=True) if names.count(n) == 1}
        self._by_cell.update({store.code.casefold(): store for store in stores})

    def named(self, cell: str | None) -> Store:
        store = self._by_cell.get(cell.casefold()) if cell else self.default
        if store is None:
            what = f"{quoted(cell)} is not one of your stores" if cell else "The store is blank"
            codes = ", ".join(known.code for known in self.all)
            raise BadCell("unknown_store", f"{what}. Use one of: {codes}.")
        return store


class RowReader:
    def __init__(self, reading: Reading, stores: Stores) -> None:
        self.reading, self.stores = reading, stores
        self.nobody = nobody(reading)
        self.parsers = {name: parser_for(name, reading) for name in reading.columns}
        if reading.has_lines:  # An order's lines repeat its own cells, and products recur.
            self.parsers = {n: lru_cache(_CACHED_CELLS)(p) for n, p in self.parsers.items()}
        self._parsers = [(name, at, self.parsers[name]) for name, at in reading.columns.items()]
        self._fixed = {
            name: parser_for(name, reading)(cell) for name, cell in reading.fixed.items()
        }
        self._in_utc = {name for name in reading.columns if reading.unit(name) == "UTC"}
        self._descriptions = [name for name in DESCRIPTIONS if name in reading.columns]
        units = {reading.unit(name) for name in MONEY_FIELDS} & DIGITS.keys()
        if len(units) > 1:
            raise Refusal(
                "ambiguous_column",
                f"The amounts' headers name {' and '.join(sorted(units))}, but an order has one "
                "currency. Choose the columns of one with --map FIELD=COLUMN, or --map FIELD=.",
            )
        self.in_subunits = {
            name: unit
            for name in MONEY_FIELDS
            if (unit := reading.unit(name)) in ("cents", "minor")
        }
        self.header_currency = units.pop() if len(units) == 1 else None

    def values(self, cells: list[str]) -> Values:
        """Blank cells are left out."""
        if isinstance(cells, Malformed):
            raise BadCell("malformed_row", cells.problem)
        values = self._fixed.copy()
        for name, at, parse in self._parsers:
            if cell := cells[at]:
                try:
                    value = parse(cell)
                except BadCell as bad:
                    raise BadCell(bad.code, f"{self.reading.header[at]}: {bad.detail}") from None
                if value is not None and value != "":
                    values[name] = value
        for name, unit in self.in_subunits.items():
            if amount := values.get(name):
                currency = values.get("currency") or self.header_currency
                digits = DIGITS[currency or self.stores.named(values.get("store")).currency]
                if unit == "cents" and digits != 2 and amount.value:
                    raise BadCell(
                        "invalid_amount", "The amount is in cents, but its currency has none."
                    )
                values[name] = amount._replace(value=amount.value.scaleb(-digits))
        return values

    @property
    def reachable_stores(self) -> Sequence[Store]:
        """Those that a row of this file can belong to."""
        if "store" in self.reading.columns:
            return self.stores.all
        return [self.stores.default] if self.stores.default else []

    def raw_id(self, cells: list[str], name: str) -> str:
        """For sorting rows into groups. A bad id is reported when its row is read."""
        at = self.reading.columns.get(name)
        read = self.parsers.get(name, read_id) if name == "store" else read_id
        try:
            return "" if at is None else read(cells[at])
        except BadCell:
            return ""

    def store_of(self, cells: list[str]) -> Store | None:
        try:
            return self.stores.named(self.raw_id(cells, "store"))
        except BadCell:
            return None

    def moment(self, values: Values, name: str, zone: tzinfo) -> datetime | None:
        moment: datetime | None = values.get(name)
        if moment is None:
            return None
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=UTC if name in self._in_utc else zone)
        return moment.astimezone(UTC)

    def contact(self, values: Values) -> Contact:
        """A bad address or number is dropped when something else says who the customer is."""
        found = values.get("customer_id", ""), values.get("email", ""), values.get("phone", "")
        contact = Contact(*["" if isinstance(value, BadCell) else value for value in found])
        if not any(contact) and any(found):
            raise next(filter(None, found))
        return contact

    def description(self, values: Values) -> dict[str, str]:
        """What the row says about its customer, apart from who they are."""
        details = {name: values.get(name, "") for name in self._descriptions}
        if "name" not in values and ("first_name" in values or "last_name" in values):
            details["name"] = full_name(values.get("first_name", ""), values.get("last_name", ""))
        return details


def full_name(first: str, last: str) -> str:
    return f"{first} {last}".strip()


def exact_minor(amount: Amount, currency: str) -> int:
    """For what was really paid, which has no fraction of a minor unit beyond a float's noise."""
    minor = rounded_minor(amount.value, currency)
    if abs(amount.value.scaleb(DIGITS[currency]) - minor) > Decimal("0.001"):
        raise BadCell("invalid_amount", f"{amount.value} has more decimals than {currency} has.")
    return minor


def rounded_minor(value: Decimal, currency: str) -> int:
    minor = round_to_minor(value, currency)
    if abs(minor) > MAX_MINOR:
        raise BadCell("invalid_amount", f"{value:,f} is too large to be a real amount.")
    return minor


def check_symbol(amount: Amount, currency: str) -> None:
    if amount.currencies and currency not in amount.currencies:
        raise BadCell(
            "currency_mismatch",
            f"An amount has the symbol of {amount.currencies[0]}, but the row is in {currency}.",
        )
