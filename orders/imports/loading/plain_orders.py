"""Builds one-row orders a column at a time, which is several times as fast as a row at a time.

It only ever gives what `OrderBuilder` would. Any row that is out of the ordinary, and so every
row that ends in quarantine, is left to that class.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

from orders.files.cells import BadCell
from orders.files.records import Malformed, Record
from orders.imports.loading.order_rows import IncomingOrder
from orders.imports.reading.rows import RowReader, exact_minor
from orders.sales.customer_book import DETAILS
from orders.sales.rules import Contact, OrderContent
from tenants.accounts.models import Store
from tenants.base.money import DIGITS

_AMOUNTS = ("total", "refunded", "shipping", "discount", "tax")
_DATES = ("placed_at", "updated_at", "shipped_at", "delivered_at")
_KNOWN = frozenset(
    {"order_id", "store", "customer_id", "first_name", "last_name", "consent", "cancelled_at"}
    | {"status", "currency", "discount_code", *_AMOUNTS, *_DATES, *DETAILS}
)
_CACHED_AMOUNTS = 50_000


class PlainOrders:
    def __init__(self, reader: RowReader) -> None:
        self.reader = reader
        self._minor = lru_cache(_CACHED_AMOUNTS)(self._read_minor)

    @property
    def suits_file(self) -> bool:
        reading = self.reader.reading
        return {"order_id", "total"} <= reading.columns.keys() <= _KNOWN and not reading.fixed

    def read(self, records: Sequence[Record]) -> list[IncomingOrder | None]:
        """For each record its order, or None if it needs a closer look."""
        if not records:
            return []
        rows = _Rows(self.reader, records)
        numbers = rows.values("order_id", "")
        rows.require(numbers)
        stores = rows.each(self.reader.stores.named, rows.values("store"))
        stores = [store or self.reader.stores.all[0] for store in stores]
        zones = [store.zone for store in stores] if "store" in rows else repeat(stores[0].zone)
        moments = {name: self._moments(name, rows.values(name), zones) for name in _DATES}
        rows.require(moments["placed_at"])
        days = [
            at and at.astimezone(zone).date()
            for at, zone in zip(moments["placed_at"], zones, strict=False)
        ]
        currencies, fields = self._fields(rows, stores, moments)
        contacts, details = _people(rows)
        orders: list[IncomingOrder | None] = list(
            map(
                IncomingOrder,
                numbers,
                moments["placed_at"],
                days,
                moments["updated_at"],
                _contents({"currency": currencies, **fields}),
                [[record] for record in records],
                stores,
                contacts,
                _dicts(details),
                [answer is True for answer in rows.values("consent")],
                _dicts(fields),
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
        statuses = [
            "cancelled" if cancelled_at else status
            for status, cancelled_at in zip(
                rows.values("status"), rows.values("cancelled_at"), strict=True
            )
        ]
        for name, column in (("currency", stated), ("status", statuses)):
            if any(column):
                fields[name] = rows.require(column)
        if "discount_code" in rows:
            fields["discount_code"] = rows.values("discount_code", "")
        for name in _AMOUNTS:
            if name in rows:
                read = partial(self._minor, name, "currency" in fields)
                fields[f"{name}_minor"] = minors = list(map(read, rows.cells(name), currencies))
                if None in minors:
                    rows.require([minor is not None for minor in minors])
        return currencies, fields

    def _read_minor(self, name: str, is_stated: bool, cell: str, currency: str) -> int | None:
        """None unless it is a whole number of minor units, not negative, and in this currency."""
        whole, _, fraction = cell.partition(self.reader.reading.decimal_marks[name])
        digits = whole + fraction
        if len(fraction) == DIGITS[currency] and len(digits) < 14 and digits.isdecimal():
            return int(digits)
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
        if not any(moments):
            return moments
        if self.reader.reading.unit(name) == "UTC":
            zones = repeat(UTC)
        return [
            at and (at if at.tzinfo else at.replace(tzinfo=zone)).astimezone(UTC)
            for at, zone in zip(moments, zones, strict=False)
        ]


class _Rows:
    """A batch, read by column. It notes the positions of the rows that cannot be read so."""

    def __init__(self, reader: RowReader, records: Sequence[Record]) -> None:
        self.reader = reader
        rows = [cells for _, cells in records]
        self.unusual = {at for at, cells in enumerate(rows) if isinstance(cells, Malformed)}
        self._columns = list(zip(*rows, strict=False))

    def __contains__(self, name: str) -> bool:
        return name in self.reader.reading.columns

    def cells(self, name: str) -> Sequence[str]:
        return self._columns[self.reader.reading.columns[name]]

    def values(self, name: str, blank: Any = None) -> list[Any]:
        if name not in self:
            return [blank] * len(self._columns[0])
        parse = self.reader.parsers[name]
        values = self.each(parse, self.cells(name))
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


def _people(rows: _Rows) -> tuple[Iterable[Contact], dict[str, list[str]]]:
    emails = rows.values("email", "")
    rows.require([not isinstance(email, BadCell) for email in emails])
    details = {
        "external_id": rows.values("customer_id", ""),
        "email": emails,
        "phone": rows.values("phone", ""),
    }
    contacts = map(Contact._make, zip(*details.values(), strict=True))
    details |= {name: rows.values(name, "") for name in DETAILS[len(details) :] if name in rows}
    if "first_name" in rows or "last_name" in rows:
        parts = zip(rows.values("first_name", ""), rows.values("last_name", ""), strict=True)
        names = details.get("name") or repeat("")
        details["name"] = [
            name or " ".join(part).strip() for name, part in zip(names, parts, strict=False)
        ]
    return contacts, details


def _contents(columns: dict[str, list[Any]]) -> Iterable[OrderContent]:
    defaults = OrderContent._field_defaults
    filled = [columns.get(name) or repeat(defaults[name]) for name in OrderContent._fields]
    return map(OrderContent._make, zip(*filled, strict=False))


def _dicts(columns: dict[str, list[Any]]) -> Iterable[dict[str, Any]]:
    return map(dict, map(zip, repeat(tuple(columns)), zip(*columns.values(), strict=True)))
