"""Builds one order from its row, or from the rows of its lines."""

from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from typing import Any

from orders.files.amounts import Amount
from orders.files.cells import BadCell
from orders.files.records import Record
from orders.imports.loading.statuses import status_of
from orders.imports.reading.conventions import MONEY_FIELDS
from orders.imports.reading.mapping import LINE_FIELDS
from orders.imports.reading.rows import RowReader, Values, check_symbol, exact_minor, rounded_minor
from orders.sales.order_book import NewOrder
from orders.sales.rules import PAID_STATUSES, Contact, Line, OrderContent
from tenants.accounts.models import Store

_OF_A_LINE = LINE_FIELDS | {"unit_price", "line_total"}
# Lines of one order that disagree on these cannot be trusted to be one order.
_MUST_AGREE = frozenset(
    {"customer_id", "email", "status", "order_status", "paid", "cancelled", "fully_refunded"}
    | {"currency", "total", "refunded", "shipping", "discount", "tax"}
)
_LATEST_WINS = ("updated_at", "shipped_at", "delivered_at")
_ZERO, _ONE = Amount(Decimal(0)), Amount(Decimal(1))
_MAX_QUANTITY = 10**9


@dataclass(slots=True)
class IncomingOrder(NewOrder):
    records: list[Record]
    store: Store
    contact: Contact
    description: dict[str, str]  # the customer's other details
    accepts_marketing: bool
    # Only what the file has columns for, named as in OrderContent and Line.
    given: tuple[str, ...]
    lines: list[dict[str, Any]] | None

    @property
    def fields(self) -> dict[str, Any]:
        return {name: getattr(self.content, name) for name in self.given}

    @property
    def details(self) -> dict[str, str]:
        return dict(zip(Contact._fields, self.contact, strict=True), **self.description)

    def says_the_same_as(self, other: "IncomingOrder") -> bool:
        return all(
            getattr(self, name) == getattr(other, name)
            for name in ("placed_at", "contact", "content", "given")
        )


def _as_credit(refunds: list[Values]) -> Values:
    """Refunds of a file without lines, as one row."""
    if not all("total" in row for row in refunds):
        raise BadCell("invalid_amount", "The refund's total is blank.")
    total = -sum((abs(row["total"].value) for row in refunds), Decimal(0))
    return {**refunds[0], "status": "refunded", "total": refunds[0]["total"]._replace(value=total)}


class OrderBuilder:
    def __init__(self, reader: RowReader) -> None:
        self.reader = reader
        columns = reader.reading.columns
        self.has_lines = reader.reading.has_lines
        self._money = [name for name in columns if name in MONEY_FIELDS]
        self._charges = [name for name in ("shipping", "discount", "tax") if name in columns]
        self._dates: list[str] = [
            name for name in ("shipped_at", "delivered_at") if name in columns
        ]
        self._line_texts = [name for name in ("sku", "product", "variant") if name in columns]

    def row(self, cells: list[str]) -> Values:
        values = self.reader.values(cells)
        if "time" in values and "placed_at" in values and values["placed_at"].time() == time():
            values["placed_at"] = datetime.combine(values["placed_at"].date(), values["time"])
        if self.has_lines and not self._is_only_the_order(values):
            if "unit_price" not in values and "line_total" not in values:
                raise BadCell("invalid_amount", "The line has no price.")
            if "quantity" in self.reader.reading.columns and "quantity" not in values:
                raise BadCell("invalid_amount", "The line has no quantity.")
        return values

    def _is_only_the_order(self, row: Values) -> bool:
        """An order without items, or a row of its own above them."""
        return "total" in row and bool(self._line_texts) and _OF_A_LINE.isdisjoint(row)

    def build(self, records: list[Record], rows: list[Values]) -> IncomingOrder:
        """Rows marked as refunds lower the sale that has their id, or else are a credit note."""
        refunds = [row for row in rows if "event" in row]
        if not refunds:
            return self._build(records, rows)
        credit = self._build(records, refunds if self.has_lines else [_as_credit(refunds)])
        if not (sale := [row for row in rows if "event" not in row]):
            if credit.content.total_minor > 0:
                raise BadCell("invalid_amount", "A refund's lines must come to less than zero.")
            return credit
        order = self._build(records, sale)
        order.content = order.content._replace(refunded_minor=abs(credit.content.total_minor))
        order.given = tuple(sorted({*order.given, "refunded_minor"}))
        return order

    def _build(self, records: list[Record], rows: list[Values]) -> IncomingOrder:
        reader, columns = self.reader, self.reader.reading.columns
        store = reader.stores.named(next((row["store"] for row in rows if "store" in row), None))
        order = rows[0] if len(rows) == 1 else self._joined(rows, store)
        if "order_id" in columns and "order_id" not in order:
            raise BadCell("missing_order_id", "The order id is blank.")
        zone = order.get("time_zone") or store.zone
        placed_at = reader.moment(order, "placed_at", zone)
        if placed_at is None:
            raise BadCell("invalid_date", "The order's date is blank.")

        stated, currency = self._currency(order, rows, store)
        fields: dict[str, Any] = {"currency": currency} if stated else {}
        if status := status_of(order):
            fields["status"] = status
        if "refunded" in columns:
            fields["refunded_minor"] = abs(exact_minor(order.get("refunded", _ZERO), currency))
        if "subtotal" in order:
            fields["subtotal_minor"] = rounded_minor(order["subtotal"].value, currency)
        if "discount_code" in columns:
            fields["discount_code"] = order.get("discount_code", "")
        for name in self._dates:
            fields[name] = reader.moment(order, name, zone)

        lines, net = None, Decimal(0)
        if self.has_lines and (items := [r for r in rows if not self._is_only_the_order(r)]):
            priced = [self._line(row, currency) for row in items]
            lines, net = [line for line, _ in priced], sum((value for _, value in priced), net)
            fields["is_credit_note"] = net < 0
        for name in self._charges:
            value = order.get(name, _ZERO).value
            if name == "discount":
                value = abs(value).copy_sign(Decimal(-1 if fields.get("is_credit_note") else 1))
            fields[f"{name}_minor"] = rounded_minor(value, currency)
            net += -value if name == "discount" else value
        total_minor = self._total(order, fields, net, currency)

        contact = reader.contact(order)
        numbered = tuple(Line(number, **line) for number, line in enumerate(lines or (), 1))
        content = {"currency": currency, "total_minor": total_minor, "lines": numbered, **fields}
        return IncomingOrder(
            order.get("order_id", ""),
            placed_at,
            placed_at.astimezone(store.zone).date(),
            reader.moment(order, "updated_at", zone),
            OrderContent(**content),
            records,
            store,
            contact,
            reader.description(order),
            order.get("consent") is True,
            tuple(sorted(fields)),
            lines,
        )

    def _total(self, order: Values, fields: dict[str, Any], net: Decimal, currency: str) -> int:
        if "total" in order:
            total_minor = fields["total_minor"] = exact_minor(order["total"], currency)
        elif self.has_lines:
            total_minor = rounded_minor(net, currency)
        else:
            raise BadCell("invalid_amount", "The order's total is blank.")
        if total_minor < 0 and not fields.get("is_credit_note"):
            if fields.get("status", "paid") in PAID_STATUSES:
                raise BadCell(
                    "negative_amount",
                    "A paid order cannot have a negative total. Correct its total or its status.",
                )
            fields["is_credit_note"] = True
        return total_minor

    def _currency(self, order: Values, rows: list[Values], store: Store) -> tuple[bool, str]:
        """Whether the file states the currency, and what it is. Euros never count as dollars."""
        stated = order.get("currency") or self.reader.header_currency
        for row in rows:
            for name in self._money:
                if (amount := row.get(name)) and amount.currencies:
                    if not stated and len(amount.currencies) == 1:
                        stated = amount.currencies[0]
                    check_symbol(amount, stated or store.currency)
        return bool(stated), stated or store.currency

    def _line(self, row: Values, currency: str) -> tuple[dict[str, Any], Decimal]:
        """The line, and its unrounded value after discount."""
        columns = self.reader.reading.columns
        quantity = row.get("quantity", _ONE).value
        if abs(quantity) >= _MAX_QUANTITY:
            raise BadCell("invalid_amount", f"{quantity:,f} is too large to be a real quantity.")
        gross = (
            row["line_total"].value if "line_total" in row else quantity * row["unit_price"].value
        )
        line: dict[str, Any] = {name: row.get(name, "") for name in self._line_texts}
        line["quantity"], line["gross_minor"] = round(quantity, 4), rounded_minor(gross, currency)
        # Exports write discounts with either sign. One always brings a line closer to zero.
        discount = abs(row.get("line_discount", _ZERO).value).copy_sign(gross)
        if "line_discount" in columns:
            line["discount_minor"] = rounded_minor(discount, currency)
        if "on_sale" in columns or "compare_at_price" in columns:
            was = row.get("compare_at_price", _ZERO).value
            line["on_sale"] = row.get("on_sale", 0 < was > row.get("unit_price", _ZERO).value)
        return line | self._breakdown(row, currency, gross, discount), gross - discount

    def _breakdown(self, row: Values, currency: str, gross: Decimal, own: Decimal) -> Values:
        """The line's part of the order's discount and tax, as far as the file states them."""
        columns, per_line = self.reader.reading.columns, self.reader.reading.per_line
        stated: Values = {}
        if "allocated_discount" in columns or "discount" in per_line:
            if "allocated_discount" in columns:
                discount = abs(row.get("allocated_discount", _ZERO).value)
            else:
                discount = abs(own) + abs(row.get("discount", _ZERO).value)
            stated["allocated_discount_minor"] = rounded_minor(discount.copy_sign(gross), currency)
        if "line_tax" in columns or "tax" in per_line:
            tax = row.get("line_tax" if "line_tax" in columns else "tax", _ZERO)
            stated["tax_minor"] = rounded_minor(tax.value, currency)
        if "taxable" in columns:
            stated["taxable"] = row.get("taxable")
        return stated

    def _joined(self, rows: list[Values], store: Store) -> Values:
        """The order's own fields, which may stand on any of its rows, or on all."""
        order: Values = {}
        for row in rows:
            for name, value in row.items():
                if name in _OF_A_LINE:
                    continue
                if name not in order:
                    order[name] = value
                elif name in self.reader.reading.per_line:
                    order[name] = Amount(order[name].value + value.value)
                elif value != order[name]:
                    order[name] = self._reconciled(name, order[name], value, store)
        return order

    def _reconciled(self, name: str, first: Any, other: Any, store: Store) -> Any:
        if isinstance(first, datetime):
            choose = max if name in _LATEST_WINS else min
            return choose(first, other, key=lambda at: at.replace(tzinfo=at.tzinfo or store.zone))
        if isinstance(first, Amount) and (
            first.value == other.value or 0 in (first.value, other.value)
        ):
            return first if first.value else other  # Zero is filler on an order's other rows.
        if name in _MUST_AGREE and not isinstance(first, BadCell):
            column = self.reader.reading.header[self.reader.reading.columns[name]]
            raise BadCell("conflicting_lines", f"The order's rows disagree about “{column}”.")
        return first
