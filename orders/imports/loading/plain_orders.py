"""Builds one-row orders a column at a time, which is several times as fast as a row at a time.

It only ever gives what `OrderBuilder` would. Any row that is out of the ordinary, and so every
row that ends in quarantine, is left to that class.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import repeat
from operator import attrgetter, is_, itemgetter
from typing import Any

from orders.files.cells import BadCell
from orders.files.dates import read_iso_column
from orders.files.records import Record
from orders.imports.loading.order_columns import OrderColumns
from orders.imports.loading.order_rows import IncomingOrder
from orders.imports.loading.statuses import STATUS_FIELDS, status_of
from orders.imports.reading.fields import as_written
from orders.imports.reading.packed import PackedGroups
from orders.imports.reading.rows import RowReader, exact_minor, full_name
from orders.sales.customer_book import DESCRIPTIONS
from orders.sales.rules import OrderContent, is_purchase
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
        """For each group its order, or None if it needs a closer look."""
        return list(self.read_columns(groups))

    def read_columns(self, groups: Sequence[list[Record]]) -> OrderColumns:
        if not groups:
            return OrderColumns.of([])
        if not isinstance(groups, PackedGroups):
            groups = PackedGroups.of(groups, len(self.reader.reading.header))
        rows = _Rows(self.reader, groups)
        numbers = rows.require(rows.values("order_id", ""))
        if "event" in rows:
            rows.require([not is_refund for is_refund in rows.values("event")])
        stores = rows.each(self.reader.stores.named, rows.values("store"))
        if rows.unusual:
            stores = [store or self.reader.stores.all[0] for store in stores]
        zones = [store.zone for store in stores] if "store" in rows else repeat(stores[0].zone)
        moments = {name: self._moments(name, rows.values(name), zones) for name in _DATES}
        rows.require(moments["placed_at"])
        currencies, fields = self._fields(rows, stores, moments)
        columns = {
            **{name: [value] * len(groups) for name, value in OrderContent._field_defaults.items()},
            **fields,
            **_details(rows),
            "number": numbers,
            "placed_at": moments["placed_at"],
            "placed_on": list(_days(moments["placed_at"], zones)),
            "updated_at": moments["updated_at"],
            "currency": currencies,
            "accepts_marketing": list(map(is_, rows.values("consent"), repeat(True))),
            "store": stores,
            "rows": [1] * len(groups),
        }
        facts = itemgetter("status", "total_minor", "refunded_minor", "is_credit_note")(columns)
        columns["is_purchase"] = list(map(_is_purchase if rows.unusual else is_purchase, *facts))
        sources: list[int | None] = list(range(len(groups)))
        for at in rows.unusual:
            sources[at] = None
        return OrderColumns({**columns, "source": sources}, groups, tuple(sorted(fields)))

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

    def __init__(self, reader: RowReader, groups: PackedGroups) -> None:
        self.reader, self._groups = reader, groups
        self.unusual = set(groups.irregular)

    def __contains__(self, name: str) -> bool:
        return name in self.reader.reading.columns

    def cells(self, name: str) -> list[str]:
        return self._groups.first_cells(self.reader.reading.columns[name])

    def values(self, name: str, blank: Any = None) -> list[Any]:
        if name not in self:
            return [blank] * len(self._groups)
        cells = self.cells(name)
        if blank == "" and as_written(name, cells, self.reader.reading):
            return cells
        if name in _DATES and (moments := read_iso_column(cells)):
            return moments
        return self.each(self.reader.parsers[name], cells, blank)

    def each(
        self, read: Callable[[Any], Any], cells: Sequence[Any], blank: Any = None
    ) -> list[Any]:
        """Reads each distinct cell once. A bad one gives `blank` too."""
        values, bad = dict.fromkeys(cells, blank), set()
        for cell in values:
            try:
                if (value := read(cell)) is not None and value != "":
                    values[cell] = value
            except BadCell:
                bad.add(cell)
        if bad:
            self.require([cell not in bad for cell in cells])
        return list(map(values.__getitem__, cells))

    def require(self, column: list[Any]) -> list[Any]:
        if not all(column):
            self.unusual.update(at for at, value in enumerate(column) if not value)
        return column


def _is_purchase(*facts: Any) -> bool:
    """An unusual row may lack some."""
    return None not in facts and is_purchase(*facts)


def _days(moments: list[Any], zones: Iterable[Any]) -> Iterable[Any]:
    if all(moments):
        return map(datetime.date, map(datetime.astimezone, moments, zones))
    return [at and at.astimezone(zone).date() for at, zone in zip(moments, zones, strict=False)]


def _bare_amount(mark: str, digits: int) -> re.Pattern[str]:
    """An amount that is its own minor units once the mark is taken out, such as 12.50."""
    fraction = f"[{mark}][0-9]{{{digits}}}" if digits else ""
    return re.compile(f"[0-9]{{1,10}}{fraction}")


def _details(rows: _Rows) -> dict[str, list[Any]]:
    columns = {name: rows.values(name, "") for name in ("email", "phone", *DESCRIPTIONS)}
    for name in ("email", "phone"):
        if name in rows and BadCell in set(map(type, columns[name])):
            rows.require([not isinstance(value, BadCell) for value in columns[name]])
    if "first_name" in rows or "last_name" in rows:
        joined = map(full_name, rows.values("first_name", ""), rows.values("last_name", ""))
        columns["name"] = [a or b for a, b in zip(columns["name"], joined, strict=True)]
    return {"external_id": rows.values("customer_id", ""), **columns}
