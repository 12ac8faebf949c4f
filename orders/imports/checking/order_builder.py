"""Builds a batch of orders from their rows, one field at a time for all of them."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import accumulate, chain, compress, count, pairwise, repeat
from typing import Any, NamedTuple

from orders.files.cells import BadCell
from orders.imports.checking import order_fields as rules
from orders.imports.checking.row_rules import OF_A_LINE, apply_row_rules
from orders.imports.reading.columns import Columns
from orders.imports.reading.mapping import CATEGORY_FIELDS
from orders.imports.reading.rows import RowReader, contact_of, in_utc, joined_categories
from orders.sales.rules import Contact, Line, OrderContent
from tenants.accounts.models import Store

_LINE_TEXTS = ("sku", "product", "variant")
_OF_AN_ITEM = OF_A_LINE.difference(CATEGORY_FIELDS)
# Lines of one order that disagree on these cannot be trusted to be one order.
_MUST_AGREE = frozenset(
    {"customer_id", "email", "status", "order_status", "paid", "cancelled", "fully_refunded"}
    | {"fulfillment_status", "currency", "total", "refunded", "shipping", "discount", "tax"}
)
_PRICE = ("quantity", "unit_price", "line_total", "line_discount")
_LATEST_WINS = ("updated_at", "shipped_at", "delivered_at")
_CHARGES = ("shipping", "discount", "tax")


class IncomingOrder(NamedTuple):
    store: Store
    number: str
    placed_at: datetime
    placed_on: date
    updated_at: datetime | None
    content: OrderContent  # This has no customer yet.
    # The fields of `content`, and of its lines, that the file states. The others are defaults.
    given: frozenset[str]
    given_for_lines: tuple[str, ...]
    contact: Contact
    description: tuple[str, ...]  # The customer's other details, in the order of DESCRIPTIONS.
    accepts_marketing: bool | None
    tracking: str | None
    rows: Sequence[int]  # The positions of its rows in the batch.


Built = IncomingOrder | BadCell


class OrderBuilder:
    def __init__(self, reader: RowReader) -> None:
        self.reader, self.plan = reader, reader.plan

    def check_rows(self, rows: Columns) -> None:
        """Adds the faults that a row has by itself, whatever the rest of its order says."""
        apply_row_rules(rows, self.plan)
        if "time" in rows:
            rows["placed_at"] = list(map(rules.at_time_of_day, rows["placed_at"], rows["time"]))
        if self.plan.has_lines:
            prices = zip(rows["unit_price"], rows["line_total"], strict=True)
            rows["is_line"] = [unit is not None or total is not None for unit, total in prices]
            quantities = rows["quantity"] if "quantity" in rows else repeat(1)
            for at, is_line, quantity in zip(count(), rows["is_line"], quantities):
                if (not is_line or quantity is None) and at not in rows.faults:
                    self._check_incomplete_line(rows, at)
        if "store" in rows:
            rows.apply(lambda cell: cell and self.reader.stores.named(cell), rows["store"])

    def _check_incomplete_line(self, rows: Columns, at: int) -> None:
        """A row with a total and no item is an order without lines, or stands above its lines."""
        row = rows.row(at)
        names_items = any(name in rows for name in _LINE_TEXTS)
        is_cancelled = row.get("line_status") == "cancelled" or row.get("quantity") == 0
        if is_cancelled or row.get("status") in rules.UNPAID:
            rows["is_line"][at] = False  # type: ignore[index]
        elif not ("total" in row and names_items and _OF_AN_ITEM.isdisjoint(row)):
            lacking = "quantity" if row["is_line"] else "price"
            rows.faults[at] = BadCell("invalid_amount", f"The line has no {lacking}.")

    def build(self, rows: Columns, positions: Sequence[Sequence[int]]) -> list[Built]:
        """`positions` has those of each order's rows, none of which may have a fault.

        The steps run in the order in which their faults should be reported.
        """
        rows = rows.take(list(chain.from_iterable(positions)))
        owners = [order for order, own in enumerate(positions) for _ in own]
        orders = Columns(len(positions))
        self._find_stores(orders, rows, owners)
        self._join_rows(orders, rows, owners)
        if "order_id" in self.plan.columns:
            orders.require("order_id", BadCell("missing_order_id", "The order id is blank."))
        orders.require("placed_at", BadCell("invalid_date", "The order's date is blank."))
        stated = self._stated_fields(orders)
        lines = self._lines(orders, rows, owners) if self.plan.has_lines else {}
        stated |= self._amounts(orders)
        contacts = orders.apply(contact_of, orders["customer_id"], orders["email"], orders["phone"])

        placed_at = self._moments(orders, "placed_at")
        zones = orders["store_zone"]
        fields = zip(
            orders["own_store"],
            orders.get("order_id") or repeat(""),
            placed_at,
            [at and at.astimezone(zone).date() for at, zone in zip(placed_at, zones, strict=True)],
            self._moments(orders, "updated_at"),
            _contents(orders, stated),
            _given(orders, stated),
            repeat(tuple(lines)),
            contacts,
            self.reader.descriptions(orders),
            [
                yes and not out
                for yes, out in zip(orders["consent"], orders["opted_out"], strict=True)
            ],
            orders["tracking"],
            positions,
        )
        built: list[Built] = list(map(IncomingOrder._make, fields))
        for at in compress(count(), orders.get("event", ())):
            built[at] = _as_credit_note(built[at])
        for at, fault in orders.faults.items():
            built[at] = fault
        return built

    def _find_stores(self, orders: Columns, rows: Columns, owners: list[int]) -> None:
        """An order is in the first store that its rows name."""
        first: dict[int, str] = {}
        for order, cell in compress(zip(owners, rows["store"], strict=True), rows["store"]):
            first.setdefault(order, cell)
        cells, named = list(map(first.get, range(orders.size))), self.reader.stores.named
        orders["own_store"] = orders.apply(named, cells)
        orders["store_zone"] = orders.apply(lambda cell: named(cell).zone, cells)
        orders["store_currency"] = orders.apply(lambda cell: named(cell).currency, cells)

    def _join_rows(self, orders: Columns, rows: Columns, owners: list[int]) -> None:
        """An order's own fields may stand on any of its rows, or on all of them."""
        conflicts = []
        for name in [name for name in rows if name not in OF_A_LINE | {"is_line"}]:
            adds_up = name in self.plan.per_line or name == "symbols"
            joined: list[Any] = [None] * orders.size
            for at, value in enumerate(rows[name]):
                if value is None:
                    continue
                first = joined[order := owners[at]]
                if first is None:
                    joined[order] = value
                elif adds_up:
                    joined[order] = first + value
                elif value != first:
                    try:
                        joined[order] = self._reconcile(name, first, value, orders, order)
                    except BadCell as bad:
                        conflicts.append((at, bad))
            orders[name] = joined
        for at, conflict in sorted(conflicts, key=lambda found: found[0]):
            orders.faults.setdefault(owners[at], conflict)

    def _reconcile(self, name: str, first: Any, other: Any, orders: Columns, order: int) -> Any:
        if isinstance(first, datetime):
            choose = max if name in _LATEST_WINS else min
            zone = orders["store_zone"][order] or UTC
            return choose(first, other, key=lambda at: at.replace(tzinfo=at.tzinfo or zone))
        if isinstance(first, Decimal) and 0 in (first, other):
            return first or other  # Zero is filler on an order's other rows.
        if name == "tracking":  # Its lines left in several parcels.
            return first if other in first else f"{first}, {other}"
        if name in _MUST_AGREE and not isinstance(first, BadCell):
            column = self.plan.header[self.plan.columns[name]]
            why = f"The order's rows disagree about “{column}”."
            if name in rules.STATUS:
                why += f' If it is each line\'s, read it with --map "line_status={column}".'
            raise BadCell("conflicting_lines", why)
        return first

    def _moments(self, orders: Columns, name: str) -> Sequence[datetime | None]:
        if name not in orders:
            return orders[name]
        if self.plan.unit(name) == "UTC":
            return list(map(in_utc, orders[name], repeat(UTC)))
        zones = zip(orders["time_zone"], orders["store_zone"], strict=True)
        return list(map(in_utc, orders[name], (own or usual or UTC for own, usual in zones)))

    def _stated_fields(self, orders: Columns) -> dict[str, Sequence[Any]]:
        """Columns that are named as in OrderContent. None is a field that the file leaves open."""
        named = [code or self.reader.header_currency for code in orders["currency"]]
        of_store = orders["store_currency"]
        stated = orders.apply(rules.stated_currency, named, orders["symbols"], of_store)
        currency = orders["currency"] = [a or b for a, b in zip(stated, of_store, strict=True)]
        if "paid" in orders and self.plan.columns.keys().isdisjoint(rules.STATUS[:2]):
            orders["paid"] = list(map(bool, orders["paid"]))  # Nothing else says that it was paid.
        orders["status"] = orders.apply(rules.status_of, *map(orders.__getitem__, rules.STATUS))
        if "balance_due" in orders:
            owed = orders["status"], orders["balance_due"], orders["total"]
            orders["status"] = orders.apply(rules.status_by_balance, *owed)
        fields: dict[str, Sequence[Any]] = {"currency": stated, "status": orders["status"]}
        if "refunded" in orders:
            fields["refunded_minor"] = orders.apply(
                rules.refund_minor, orders["refunded"], currency
            )
        if "subtotal" in orders:
            subtotals = orders.apply(rules.optional_minor, orders["subtotal"], currency)
            fields["subtotal_minor"] = subtotals
        if "discount_code" in orders:
            fields["discount_code"] = [code or "" for code in orders["discount_code"]]
        for name in orders.keys() & {"shipped_at", "delivered_at"}:
            fields[name] = self._moments(orders, name)
        return fields

    def _lines(self, orders: Columns, rows: Columns, owners: list[int]) -> dict[str, Sequence[Any]]:
        """Gives each order its lines and their sum. Returns the lines' stated columns."""
        kept = [at for at in compress(count(), rows["is_line"]) if owners[at] not in orders.faults]
        items, owners = rows.take(kept), [owners[at] for at in kept]
        currency = items["currency"] = list(map(orders["currency"].__getitem__, owners))
        for rate in filter(items.__contains__, ("discount_percent", "discount_rate")):
            parts = map(items.__getitem__, (rate, *_PRICE))
            items["line_discount"] = items.apply(rules.discount_by_rate, *parts)
        price = map(items.__getitem__, _PRICE)
        priced = [
            line or rules.NO_PRICE for line in items.apply(rules.price_line, *price, currency)
        ]
        items.update(zip(rules.PricedLine._fields, zip(*priced, strict=True), strict=False))
        stated = self._stated_line_fields(items)
        for at in sorted(items.faults):
            orders.faults.setdefault(owners[at], items.faults[at])

        sizes = [0] * orders.size
        for order in owners:
            sizes[order] += 1
        numbers = [number for size in sizes for number in range(1, size + 1)]
        others = [
            stated.get(name) or repeat(Line._field_defaults[name]) for name in Line._fields[1:]
        ]
        lines, nets = tuple(map(Line._make, zip(numbers, *others))), items["net"]  # noqa: B905
        spans = list(pairwise(accumulate(sizes, initial=0)))
        orders["lines"] = [lines[start:end] for start, end in spans]
        orders["net"] = [sum(nets[start:end]) if end > start else None for start, end in spans]
        return stated

    def _stated_line_fields(self, items: Columns) -> dict[str, Sequence[Any]]:
        """Columns that are named as in Line, for the fields that the file states."""
        currency, per_line = items["currency"], self.plan.per_line
        stated: dict[str, Sequence[Any]] = {
            name: [text or "" for text in items[name]] for name in _LINE_TEXTS if name in items
        }
        stated |= {"quantity": items["pieces"], "gross_minor": items["gross_minor"]}
        if categories := [items[name] for name in CATEGORY_FIELDS if name in items]:
            stated["category"] = items.apply(joined_categories, *categories)
        if "line_discount" in items:
            stated["discount_minor"] = items["discount_minor"]
        if "on_sale" in items or "compare_at_price" in items:
            signs = items["on_sale"], items["compare_at_price"], items["unit_price"]
            stated["on_sale"] = items.apply(rules.is_on_sale, *signs)
        if "allocated_discount" in items or "discount" in per_line:
            if "allocated_discount" in items:
                parts = [items["allocated_discount"], [None] * items.size]
            else:
                parts = [items["line_discount"], items["discount"]]
            stated["allocated_discount_minor"] = items.apply(
                rules.allocated_discount_minor, *parts, items["is_credit"], currency
            )
        if "line_tax" in items or "tax" in per_line:
            taxes = items["line_tax" if "line_tax" in items else "tax"]
            stated["tax_minor"] = items.apply(rules.charge_minor, taxes, currency)
        if "taxable" in items:
            stated["taxable"] = items["taxable"]
        return stated

    def _amounts(self, orders: Columns) -> dict[str, Sequence[Any]]:
        """Without a total, it is the lines less discounts, plus tax and shipping."""
        currency, fields = orders["currency"], dict[str, Sequence[Any]]()
        by_lines = [None if net is None else net < 0 for net in orders["net"]]
        if "discount" in orders:
            orders["discount"] = orders.apply(rules.signed_discount, orders["discount"], by_lines)
        for name in [name for name in _CHARGES if name in orders]:
            fields[f"{name}_minor"] = orders.apply(rules.charge_minor, orders[name], currency)
        if (added_in := self.plan.tax_added_in) is not None:
            taxes = zip(orders["tax"], currency, strict=True)
            orders["tax"] = [tax if code in added_in else None for tax, code in taxes]
        if "line_status" in orders:  # Its lines can say that an order is cancelled or unpaid.
            left = zip(orders["status"], orders["line_status"], orders["net"], strict=True)
            orders["status"] = fields["status"] = [
                of_line
                if of_line in rules.UNPAID
                and (net is None if of_line == "cancelled" else not status)
                else status
                for status, of_line, net in left
            ]
        parts = zip(*map(orders.__getitem__, ("total", "net", *_CHARGES)), strict=True)
        added_up = [
            net + (shipping or 0) - (discount or 0) + (tax or 0)
            if total is None and net is not None
            else None
            for total, net, shipping, discount, tax in parts
        ]
        totals = orders.apply(
            rules.total_minor, orders["total"], added_up, orders["status"], currency
        )
        orders["total_minor"] = totals
        fields["total_minor"] = [
            None if stated is None else minor
            for stated, minor in zip(orders["total"], totals, strict=True)
        ]
        is_negative = [(total or 0) < 0 for total in totals]
        fields["is_credit_note"] = orders.apply(
            rules.is_credit_note, by_lines, is_negative, orders["status"]
        )
        return fields


def _contents(orders: Columns, stated: dict[str, Sequence[Any]]) -> Iterator[OrderContent]:
    columns = [orders["currency"], orders["total_minor"]]
    for name, default in OrderContent._field_defaults.items():
        column = orders["lines"] if name == "lines" else stated.get(name) or [None] * orders.size
        columns.append([default if value is None else value for value in column])
    return map(OrderContent._make, zip(*columns, strict=True))


def _given(orders: Columns, stated: dict[str, Sequence[Any]]) -> list[frozenset[str]]:
    """A blank date of shipping or delivery is stated too: it says that this has not happened."""
    always = stated.keys() & {"shipped_at", "delivered_at"}
    names = list(stated.keys() - always)
    flags = [[value is not None for value in stated[name]] for name in names]
    return orders.apply(lambda *has: frozenset({*always, *compress(names, has)}), *flags)


def _as_credit_note(refund: Any) -> Built:
    """Exports write a refund with either sign."""
    total = -abs(refund.content.total_minor or 0)
    return IncomingOrder._replace(
        refund, content=refund.content._replace(total_minor=total, is_credit_note=True)
    )
