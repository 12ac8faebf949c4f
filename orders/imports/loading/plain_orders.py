"""Builds one-row orders a column at a time, which is several times as fast as a row at a time.

It only ever gives what `OrderBuilder` would. Any row that is out of the ordinary, and so every
row that ends in quarantine, is left to that class.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import repeat
from operator import attrgetter
from typing import Any

from orders.files.cells import BadCell
from orders.files.dates import read_iso_column
from orders.files.records import Malformed, Record
from orders.imports.loading.order_rows import IncomingOrder
from orders.imports.loading.statuses import STATUS_FIELDS, status_of
from orders.imports.reading.fields import as_written
from orders.imports.reading.rows import RowReader, exact_minor, full_name
from orders.sales.customer_book import DESCRIPTIONS
from orders.sales.rules import Contact, OrderContent
from tenants.accounts.models import Store
from tenants.base.money import DIGITS

_AMOUNTS = ("total", "refunded", "shipping", "discount", "tax")
_DATES = ("placed_at", "updated_at", "shipped_at", "delivered_at")
_KNOWN = frozenset(
    {"order_id", "store", "customer_id", "email", "phone", "first_name", "last_name", "consent"}
    | {*STATUS_FIELDS, "event", "currency", "discount_code", *_AMOUNTS, *_DATES, *DESCRIPTIONS}
)


class PlainOrders:
    def __init__(self, reader: RowReader) -> None:
        self.reader = reader

    @property
    def suits_file(self) -> bool:
        reading = self.reader.reading
        is_plain = not reading.fixed and not self.reader.in_subunits
        return is_plain and {"order_id", "total"} <= reading.columns.keys() <= _KNOWN

    def read(self, groups: Sequence[list[Record]]) -> list[IncomingOrder | None]:
        """For each group of one record its order, or None if it needs a closer look."""
        if not groups:
            return []
        rows = _Rows(self.reader, [group[0][1] for group in groups])
        numbers = rows.values("order_id", "")
        rows.require(numbers)
        if "event" in rows:
            rows.require([not is_refund for is_refund in rows.values("event")])
        stores = rows.each(self.reader.stores.named, rows.values("store"))
        if rows.unusual:
            stores = [store or self.reader.stores.all[0] for store in stores]
        zones = [store.zone for store in stores] if "store" in rows else repeat(stores[0].zone)
        moments = {name: self._moments(name, rows.values(name), zones) for name in _DATES}
        rows.require(moments["placed_at"])
        days = _days(moments["placed_at"], zones)
        currencies, fields = self._fields(rows, stores, moments)
        orders: list[IncomingOrder | None] = list(
            map(
                IncomingOrder,
                numbers,
                moments["placed_at"],
                days,
                moments["updated_at"],
                _contents({"currency": currencies, **fields}),
                groups,
                stores,
                _contacts(rows),
                _descriptions(rows),
                [answer is True for answer in rows.values("consent")],
                repeat(tuple(sorted(fields))),
                repeat(None),
            )
        )
        for at in rows.unusual:
            orders[at] = None
        return orders

    def _fields(
        self, rows: "_Rows", stores: list[Store], moments: dict[str, list[Any]]
    ) -> tuple[list[str], dict[str, list[Any]]]:
        """Each row's currency, and `IncomingOrder.fields` as columns."""
        fields = {name: moments[name] for name in ("shipped_at", "delivered_at") if name in rows}
        stated = rows.values("currency", self.reader.header_currency)
        currencies = [code or store.currency for code, store in zip(stated, stores, strict=True)]
        statuses = rows.values("status")
        if others := [name for name in STATUS_FIELDS if name in rows and name != "status"]:
            said = zip(statuses, *map(rows.values, others), strict=True)
            statuses = [status_of(dict(zip(["status", *others], row, strict=True))) for row in said]
        for name, column in (("currency", stated), ("status", statuses)):
            if any(column):
                fields[name] = rows.require(column)
        if "discount_code" in rows:
            fields["discount_code"] = rows.values("discount_code", "")
        for name in _AMOUNTS:
            if name in rows:
                fields[f"{name}_minor"] = self._minors(rows, name, currencies, "currency" in fields)
        return currencies, fields

    def _minors(
        self, rows: "_Rows", name: str, currencies: list[str], is_stated: bool
    ) -> list[Any]:
        mark = self.reader.reading.decimal_marks[name]
        bare = {code: _bare_amount(mark, DIGITS[code]) for code in set(currencies)}
        column = "\n".join(rows.cells(name)) + "\n"
        is_bare_throughout = len(bare) == 1 and re.fullmatch(
            f"(?:{bare[currencies[0]].pattern}\n)*+", column
        )
        if is_bare_throughout and column.count("\n") == len(currencies):
            return list(map(int, column.replace(mark, "").split()))
        minors = [
            int(cell.replace(mark, ""))
            if bare[currency].fullmatch(cell)
            else self._minor(name, cell, currency, is_stated)
            for cell, currency in zip(rows.cells(name), currencies, strict=True)
        ]
        if None in minors:
            rows.require([minor is not None for minor in minors])
        return minors

    def _minor(self, name: str, cell: str, currency: str, is_stated: bool) -> int | None:
        """None unless it is a whole number of minor units, not negative, and in this currency."""
        try:
            amount = self.reader.parsers[name](cell) if cell else None
            if amount is None:
                return None if name == "total" else 0
            states_currency = not is_stated and len(amount.currencies) == 1
            is_foreign = amount.currencies and currency not in amount.currencies
            if amount.value < 0 or states_currency or is_foreign:
                return None
            return exact_minor(amount, currency)
        except BadCell:
            return None

    def _moments(
        self, name: str, moments: list[datetime | None], zones: Iterable[Any]
    ) -> list[Any]:
        if not any(moments) or (all(moments) and set(map(attrgetter("tzinfo"), moments)) == {UTC}):
            return moments
        if self.reader.reading.unit(name) == "UTC":
            zones = repeat(UTC)
        return [
            at and (at if at.tzinfo else at.replace(tzinfo=zone)).astimezone(UTC)
            for at, zone in zip(moments, zones, strict=False)
        ]


class _Rows:
    """A batch, read by column. It notes the positions of the rows that cannot be read so."""

    def __init__(self, reader: RowReader, rows: Sequence[list[str]]) -> None:
        self.reader = reader
        self.unusual = {at for at, cells in enumerate(rows) if isinstance(cells, Malformed)}
        self._columns = list(zip(*rows, strict=False))

    def __contains__(self, name: str) -> bool:
        return name in self.reader.reading.columns

    def cells(self, name: str) -> Sequence[str]:
        return self._columns[self.reader.reading.columns[name]]

    def values(self, name: str, blank: Any = None) -> list[Any]:
        if name not in self:
            return [blank] * len(self._columns[0])
        cells = self.cells(name)
        if blank == "" and as_written(name, cells, self.reader.reading):
            return list(cells)
        if name in _DATES and (moments := read_iso_column(cells)):
            return moments
        values = self.each(self.reader.parsers[name], cells)
        return [blank if value is None or value == "" else value for value in values]

    def each(self, read: Callable[[Any], Any], cells: Sequence[Any]) -> list[Any]:
        """Reads each distinct cell once. A bad one gives None."""
        values, bad = dict.fromkeys(cells), set()
        for cell in values:
            try:
                values[cell] = read(cell)
            except BadCell:
                bad.add(cell)
        if bad:
            self.require([cell not in bad for cell in cells])
        return list(map(values.__getitem__, cells))

    def require(self, column: list[Any]) -> list[Any]:
        if not all(column):
            self.unusual.update(at for at, value in enumerate(column) if not value)
        return column


def _days(moments: list[Any], zones: Iterable[Any]) -> Iterable[Any]:
    if all(moments):
        return map(datetime.date, map(datetime.astimezone, moments, zones))
    return [at and at.astimezone(zone).date() for at, zone in zip(moments, zones, strict=False)]


def _bare_amount(mark: str, digits: int) -> re.Pattern[str]:
    """An amount that is its own minor units once the mark is taken out, such as 12.50."""
    fraction = f"[{mark}][0-9]{{{digits}}}" if digits else ""
    return re.compile(f"[0-9]{{1,10}}{fraction}")


def _contacts(rows: _Rows) -> Iterable[Contact]:
    columns = [rows.values(name, "") for name in ("customer_id", "email", "phone")]
    for column in columns[1:]:
        if BadCell in set(map(type, column)):
            rows.require([not isinstance(value, BadCell) for value in column])
    return _tuples(Contact, columns)


def _descriptions(rows: _Rows) -> Iterable[dict[str, str]]:
    columns = {name: rows.values(name, "") for name in DESCRIPTIONS if name in rows}
    if "first_name" in rows or "last_name" in rows:
        joined = map(full_name, rows.values("first_name", ""), rows.values("last_name", ""))
        columns["name"] = [a or b for a, b in zip(rows.values("name"), joined, strict=True)]
    if not columns:
        return repeat({})
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _contents(columns: dict[str, list[Any]]) -> Iterable[OrderContent]:
    defaults = OrderContent._field_defaults
    filled = [columns.get(name) or repeat(defaults[name]) for name in OrderContent._fields]
    return _tuples(OrderContent, filled)


def _tuples(named_tuple: type[Any], columns: Sequence[Iterable[Any]]) -> Iterable[Any]:
    """As `_make` for each row, without a call to Python code."""
    return map(partial(tuple.__new__, named_tuple), zip(*columns, strict=False))
