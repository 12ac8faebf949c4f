"""Turns a batch of rows into columns of values, by the conventions of their file."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import partial
from itertools import compress, repeat
from operator import itemgetter
from typing import Any

from orders.files.amounts import Amount
from orders.files.cells import BadCell, quoted, read_id
from orders.files.records import Malformed, Record
from orders.imports.reading.columns import Columns, Memo
from orders.imports.reading.conventions import COUNT_FIELDS, MONEY_FIELDS, ImportPlan
from orders.imports.reading.fields import nobody, parser_for
from orders.imports.reading.vocabulary import OPT_OUT_DATES, OPT_OUT_FLAGS
from orders.sales.customer_book import DESCRIPTIONS
from orders.sales.rules import Contact
from tenants.accounts.models import Store
from tenants.base.money import DIGITS, MAX_MINOR, round_to_minor
from tenants.base.refusals import Refusal

Values = dict[str, Any]
# For each amount of a row that has a currency symbol, the currencies that the symbol could mean.
Symbols = tuple[tuple[str, ...], ...]

# The cells of this many rows stay in the processor's cache while each column is parsed.
_PARSED_AT_ONCE = 200
CONSENT_FIELDS = {"consent", "other_consent", "opted_in_at", *OPT_OUT_FLAGS, *OPT_OUT_DATES}
PERSONAL_FIELDS = {"customer_id", "email", "phone", "first_name", "last_name", *DESCRIPTIONS}
PERSONAL_FIELDS |= {"other_email", "tracking"}
_FLOAT_NOISE = Decimal("0.001")


class Stores:
    """The stores that an import may write to."""

    def __init__(self, stores: Sequence[Store], default: Store | None) -> None:
        self.all, self.default = stores, default
        called = [(name, s) for s in stores for name in set(map(str.casefold, s.names))]
        names = [name for name, _ in called]
        self._by_cell = {name: store for name, store in called if names.count(name) == 1}
        self._by_cell.update({store.code.casefold(): store for store in stores})

    def named(self, cell: str | None) -> Store:
        store = self._by_cell.get(cell.casefold()) if cell else self.default
        if store is None:
            what = f"{quoted(cell)} is not one of your stores" if cell else "The store is blank"
            codes = ", ".join(known.code for known in self.all)
            raise BadCell("unknown_store", f"{what}. Use one of: {codes}.")
        return store


class RowReader:
    def __init__(self, plan: ImportPlan, stores: Stores) -> None:
        self.plan, self.stores = plan, stores
        self.nobody = nobody(plan)
        # Excel gives the header blank cells when it saves a file with a row that is too wide.
        named = [at for at, name in enumerate(plan.header) if name != f"Column {at + 1}"]
        self.named_width = max([0, *named, *plan.columns.values()]) + 1
        self.parsers = {name: parser_for(name, plan) for name in plan.columns}
        units = {plan.unit(name) for name in MONEY_FIELDS} & DIGITS.keys()
        if len(units) > 1:
            raise Refusal(
                "ambiguous_column",
                f"The amounts' headers name {' and '.join(sorted(units))}, but an order has one "
                "currency. Choose the columns of one with --map FIELD=COLUMN, or --map FIELD=.",
            )
        self.header_currency = units.pop() if units else None

    def __reduce__(self) -> tuple[Any, ...]:
        """Its parsers cannot be pickled, so they are made anew."""
        return RowReader, (self.plan, self.stores)

    def parse(self, records: Sequence[Record]) -> Columns:
        """Each distinct cell of a column is parsed once.

        An amount is a Decimal, and the column `symbols` has each row's currency symbols.
        """
        rows, columns = Columns(len(records)), self.plan.columns
        for name, cell in self.plan.fixed.items():
            rows[name] = [parser_for(name, self.plan)(cell)] * rows.size
        memos = {
            name: Memo(partial(_parse_cell, self.parsers[name], self.plan.header[at]))
            for name, at in columns.items()
        }
        values: dict[str, list[Any]] = {name: [] for name in columns}
        for start in range(0, rows.size, _PARSED_AT_ONCE):
            table = [cells for _, cells in records[start : start + _PARSED_AT_ONCE]]
            for at, cells in enumerate(table, start):
                if isinstance(cells, Malformed):
                    rows.faults[at] = BadCell("malformed_row", cells.problem)
            for name, at in columns.items():
                values[name] += map(memos[name].__getitem__, map(itemgetter(at), table))

        symbols: dict[int, Symbols] = {}
        for name in columns:
            rows[name] = rows.without_refusals(values[name], memos[name])
            amounts = (one for one in memos[name].values() if isinstance(one, Amount))
            if name in MONEY_FIELDS and any(amount.currencies for amount in amounts):
                _note_symbols(rows[name], symbols)
            if name in MONEY_FIELDS or name in COUNT_FIELDS:
                rows[name] = [amount and amount.value for amount in rows[name]]
        if symbols:
            rows["symbols"] = list(map(symbols.get, range(rows.size)))
        units = {name: self.plan.unit(name) for name in columns if name in MONEY_FIELDS}
        if in_minor := {name: unit for name, unit in units.items() if unit in ("cents", "minor")}:
            deciding = self._currencies_and_stores(rows)
            for name, unit in in_minor.items():
                rows[name] = rows.apply(partial(self._in_major_units, unit), rows[name], *deciding)
        return rows

    def _currencies_and_stores(self, rows: Columns) -> tuple[Sequence[Any], Sequence[Any]]:
        """A line may leave both to another row of its order."""
        if not (self.plan.has_lines and "order_id" in rows):
            return rows["currency"], rows["store"]
        stores = _filled(rows["store"], rows["order_id"])
        orders = list(zip(rows["order_id"], stores, rows["event"], strict=True))
        return _filled(rows["currency"], orders), stores

    def _in_major_units(
        self, unit: str, amount: Decimal | None, currency: str | None, store: str | None
    ) -> Decimal | None:
        if amount is None:
            return None
        digits = DIGITS[currency or self.header_currency or self.stores.named(store).currency]
        if unit == "cents" and digits != 2 and amount:
            raise BadCell("invalid_amount", "The amount is in cents, but its currency has none.")
        return amount.scaleb(-digits)

    def descriptions(self, rows: Columns) -> Iterator[tuple[str, ...]]:
        """What each row says about its customer besides who they are, as in DESCRIPTIONS."""
        columns = {name: rows[name] for name in DESCRIPTIONS if name in rows}
        if "first_name" in rows or "last_name" in rows:
            columns["name"] = list(map(_name, rows["name"], rows["first_name"], rows["last_name"]))
        texts = (
            [text or "" for text in columns[name]] if name in columns else repeat("", rows.size)
            for name in DESCRIPTIONS
        )
        return zip(*texts, strict=True)

    @property
    def reachable_stores(self) -> Sequence[Store]:
        """Those that a row of this file can belong to."""
        if "store" in self.plan.columns:
            return self.stores.all
        return [self.stores.default] if self.stores.default else []

    def read_key(self, name: str, cell: str) -> str:
        """For sorting rows into groups. A bad id is blank here, and is reported with its row."""
        try:
            return str(self.parsers[name](cell)) if name == "store" else read_id(cell)
        except BadCell:
            return ""

    def raw_id(self, cells: list[str], name: str) -> str:
        at = self.plan.columns.get(name)
        return "" if at is None else self.read_key(name, cells[at])

    def store_of(self, cells: list[str]) -> Store | None:
        try:
            return self.stores.named(self.raw_id(cells, "store"))
        except BadCell:
            return None


def _parse_cell(parse: Callable[[str], Any], header: str, cell: str) -> Any:
    try:
        value = parse(cell) if cell else None
    except BadCell as bad:
        raise BadCell(bad.code, f"{header}: {bad.detail}") from None
    return None if value == "" else value


def _filled(values: Sequence[Any], groups: Sequence[Any]) -> list[Any]:
    """A blank takes the value before it in its group, or else the group's first."""
    pairs = list(zip(groups, values, strict=True))
    known = {group: value for group, value in reversed(pairs) if value}
    filled = []
    for group, value in pairs:
        if value:
            known[group] = value
        filled.append(known.get(group))
    return filled


def _note_symbols(amounts: Sequence[Amount | None], symbols: dict[int, Symbols]) -> None:
    for at, amount in compress(enumerate(amounts), amounts):
        if amount and amount.currencies:
            symbols[at] = (*symbols.get(at, ()), amount.currencies)


def _name(whole: str | None, first: str | None, last: str | None) -> str:
    return whole or f"{first or ''} {last or ''}".strip()


def joined_categories(*cells: str | None) -> str:
    return " | ".join(dict.fromkeys(filter(None, cells)))


def in_utc(moment: datetime | None, zone: tzinfo) -> datetime | None:
    """A time without an offset is in `zone`."""
    if moment is None:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def contact_of(*identifiers: str | BadCell | None) -> Contact:
    """From an id, an address and a phone. A bad one is dropped if another says who it is."""
    contact = Contact(*[value if isinstance(value, str) else "" for value in identifiers])
    if not any(contact):
        for value in identifiers:
            if isinstance(value, BadCell):
                raise value
    return contact


def exact_minor(amount: Decimal, currency: str) -> int:
    """For what was really paid, which has no fraction of a minor unit beyond a float's noise."""
    minor = rounded_minor(amount, currency)
    if abs(amount.scaleb(DIGITS[currency]) - minor) > _FLOAT_NOISE:
        raise BadCell("invalid_amount", f"{amount} has more decimals than {currency} has.")
    return minor


def rounded_minor(amount: Decimal, currency: str) -> int:
    minor = round_to_minor(amount, currency)
    if abs(minor) > MAX_MINOR:
        raise BadCell("invalid_amount", f"{amount:,f} is too large to be a real amount.")
    return minor


def check_symbol(meanings: tuple[str, ...], currency: str) -> None:
    if currency not in meanings:
        raise BadCell(
            "currency_mismatch",
            f"An amount has the symbol of {meanings[0]}, but the row is in {currency}.",
        )
