"""Turns a row's cells into values, by the conventions of its file."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any
from zoneinfo import ZoneInfo

from orders.files.amounts import Amount, read_amount
from orders.files.cells import (
    NOTHING,
    BadCell,
    clean,
    is_blank,
    quoted,
    read_id,
    read_text,
    read_yes_no,
    squash,
)
from orders.files.dates import DateStyle, read_time
from orders.files.records import Malformed
from orders.imports.reading import vocabulary
from orders.imports.reading.conventions import DATE_FIELDS, MONEY_FIELDS, Reading
from orders.sales.customer_book import DETAILS
from orders.sales.rules import Contact
from tenants.accounts.models import Store
from tenants.base.money import DIGITS, MAX_MINOR, round_to_minor

Values = dict[str, Any]

MAX_ID_LENGTH = 255
_CACHED_CELLS = 20_000
_NOBODY = frozenset({"guest", "anonymous", "unknown", "walk-in", "walk in"})
_EMAIL = re.compile(r"(?:.*<|mailto:)?([^\s@<>,;]+@[^\s@<>,;]+\.[^\s@<>,;.]+)>?")
_NEEDED_AMOUNTS = ("total", "unit_price", "line_total", "quantity")
_DESCRIPTIONS = DETAILS[len(Contact._fields) :]
_CURRENCY_SIGNS = {"€": "EUR", "£": "GBP", "EURO": "EUR", "US$": "USD"}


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
        self.nobody = _NOBODY.union(reading.guest_ids)
        self._parsers = [(name, at, self._parser(name)) for name, at in reading.columns.items()]
        self._fixed = {name: self._parser(name)(cell) for name, cell in reading.fixed.items()}
        self._in_utc = {name for name in reading.columns if reading.unit(name) == "UTC"}
        self._descriptions = [name for name in _DESCRIPTIONS if name in reading.columns]
        units = {reading.unit(name) for name in MONEY_FIELDS} & DIGITS.keys()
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
        return values

    def raw_id(self, cells: list[str], name: str) -> str:
        """For sorting rows into groups. A bad id is reported when its row is read."""
        at = self.reading.columns.get(name)
        try:
            return "" if at is None else read_id(cells[at])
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
        """A bad address is dropped when something else says who the customer is."""
        external_id, email = values.get("customer_id", ""), values.get("email", "")
        phone = values.get("phone", "")
        if isinstance(email, BadCell):
            if not external_id and not phone:
                raise email
            email = ""
        return Contact(external_id, email, phone)

    def details(self, values: Values, contact: Contact) -> dict[str, str]:
        details = contact._asdict()
        for name in self._descriptions:
            details[name] = values.get(name, "")
        if "name" not in values and ("first_name" in values or "last_name" in values):
            details["name"] = (
                f"{values.get('first_name', '')} {values.get('last_name', '')}".strip()
            )
        return details

    def _parser(self, name: str) -> Callable[[str], Any]:
        if name in DATE_FIELDS:
            return self.reading.date_styles.get(name, DateStyle()).read
        if name in self.reading.decimal_marks:
            parse = partial(_amount, self.reading.decimal_marks[name], name in _NEEDED_AMOUNTS)
            return lru_cache(_CACHED_CELLS)(parse)
        if name == "customer_id":
            return partial(_customer_id, self.nobody)
        return _PARSERS.get(name, read_text)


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


def _amount(mark: str, is_needed: bool, cell: str) -> Amount | None:
    return None if not is_needed and is_blank(cell) else read_amount(cell, mark)


def _id(cell: str) -> str:
    text = read_id(cell)
    if len(text) > MAX_ID_LENGTH:
        raise BadCell("invalid_id", f"{quoted(text)} is longer than {MAX_ID_LENGTH} characters.")
    return text


def _customer_id(nobody: frozenset[str], cell: str) -> str:
    text = _id(cell)
    return "" if text.lower() in nobody else text


def _email(cell: str) -> str | BadCell:
    text = clean(cell).lower()
    if text in NOTHING or text in _NOBODY:
        return ""
    if len(text) <= MAX_ID_LENGTH and (match := _EMAIL.fullmatch(text)):
        return match[1]
    return BadCell("invalid_email", f"{quoted(cell)} is not an e-mail address.")


def _phone(cell: str) -> str:
    """Digits only, so that spellings of one number match. Too few of them identify nobody."""
    try:
        text = read_id(cell)
    except BadCell:
        return ""
    digits = re.sub(r"[^0-9]", "", text.replace("(0)", ""))
    if not 6 <= len(digits) <= 20 or len(set(digits)) == 1:
        return ""
    if text.lstrip("(").startswith("+"):
        return f"+{digits}"
    return f"+{digits[2:]}" if digits.startswith("00") else digits


def _postcode(cell: str) -> str:
    return re.sub(r"^(\d+)\.0$", r"\1", read_text(cell))


@lru_cache(1000)
def _status(cell: str) -> str | None:
    if is_blank(cell):
        return None
    if status := vocabulary.statuses().get(squash(cell)):
        return status
    raise BadCell(
        "unknown_status",
        f"{quoted(cell)} is not a known status. Use paid, pending, refunded or cancelled.",
    )


@lru_cache(1000)
def _currency(cell: str) -> str | None:
    code = clean(cell).upper()
    if is_blank(cell):
        return None
    if (code := _CURRENCY_SIGNS.get(code, code)) in DIGITS:
        return code
    raise BadCell("unknown_currency", f"{quoted(cell)} is not a currency. Use a code such as USD.")


@lru_cache(1000)
def _time_zone(cell: str) -> ZoneInfo | None:
    if is_blank(cell):
        return None
    # Squashing drops the sign, which would turn GMT-5 into GMT+5.
    if not re.search(r"\d", cell) and (name := vocabulary.time_zones().get(squash(cell))):
        return ZoneInfo(name)
    raise BadCell("invalid_date", f"{quoted(cell)} is not a time zone. Use one like Europe/London.")


_PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("store", "order_id", "sku", "product_id"), _id),
    **dict.fromkeys(("consent", "opted_out", "on_sale"), lru_cache(1000)(read_yes_no)),
    "email": _email,
    "phone": _phone,
    "postcode": _postcode,
    "status": _status,
    "currency": _currency,
    "time": read_time,
    "time_zone": _time_zone,
}
