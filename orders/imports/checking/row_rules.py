"""Turns what only some exports say on a row into the fields that every order has.

Each rule runs only for a file that has its columns.
"""

from decimal import Decimal

from orders.files.cells import BadCell
from orders.imports.checking.order_fields import STATUS, UNPAID, status_of
from orders.imports.reading.columns import Columns
from orders.imports.reading.conventions import ImportPlan
from orders.imports.reading.mapping import LINE_FIELDS
from orders.imports.reading.signs import mentions

OF_A_LINE = LINE_FIELDS | {"unit_price", "line_total"}
# Amounts that are part of another field, which does not include them yet.
_PARTS = {
    "gift_wrap": "shipping",
    "shipping_discount": "shipping",
    "shipping_tax": "tax",
    "gift_wrap_tax": "tax",
}
_ZERO = Decimal(0)


def apply_row_rules(rows: Columns, plan: ImportPlan) -> None:
    if "other_email" in rows:
        rows["email"] = list(map(_either_address, rows["email"], rows.pop("other_email")))
    if "total_after_refunds" in rows:
        rows["refunded"] = list(map(_refunded, rows["total"], rows["total_after_refunds"]))
    if "refunded" in plan.statuses.values() and "refunded" in rows:
        rows["status"] = list(map(_partly, rows["status"], rows["refunded"], rows["total"]))
    if "fully_refunded" in rows and not mentions(
        plan.header[plan.columns["fully_refunded"]], "whole"
    ):
        amounts = zip(rows["fully_refunded"], rows["refunded"], rows["total"], strict=True)
        rows["fully_refunded"] = [yes and not _is_part(*of) for yes, *of in amounts]
    if "disputed" in rows:
        flags = zip(rows.pop("disputed"), rows["fully_refunded"], strict=True)
        rows["fully_refunded"] = [lost or refunded for lost, refunded in flags]
    _add_parts(rows)
    if plan.has_summary_rows:
        is_summary = zip(rows["total"], rows["sku"], rows["product"], strict=True)
        _blank(rows, OF_A_LINE, [t is not None and not (s or p) for t, s, p in is_summary])
    if "line_status" in rows:
        stated = rows["refunded"], rows["line_status"], rows["status"]
        _blank(rows, {*OF_A_LINE, *plan.per_line}, rows.apply(_is_dropped, *stated))
    if "net_sales" in rows:
        _find_refunds_by_sales(rows)
    elif "order_id" in rows and not plan.has_lines:
        _find_refunds_by_sign(rows)
    if "event" in rows:
        _mark_refunds(rows, plan)


def _either_address(first: str | BadCell | None, second: str | BadCell | None) -> object:
    return second if isinstance(second, str) and not isinstance(first, str) else first


def _refunded(total: Decimal | None, rest: Decimal | None) -> Decimal | None:
    return None if total is None or rest is None else max(_ZERO, total - rest)


def _partly(status: str | None, refunded: Decimal | None, total: Decimal | None) -> str | None:
    """A word that only stands for “refunded” says less than the amount does."""
    return "partially_refunded" if status == "refunded" and _is_part(refunded, total) else status


def _is_part(refunded: Decimal | None, total: Decimal | None) -> bool:
    return 0 < abs(refunded or _ZERO) < (total or _ZERO)


def _add_parts(rows: Columns) -> None:
    for part in [name for name in _PARTS if name in rows]:
        whole, amounts = _PARTS[part], rows.pop(part)
        if whole == "tax" and "line_tax" not in rows:
            rows["line_tax"] = rows["tax"]  # A unit is refunded without the tax on its shipping.
        if part == "shipping_discount":
            amounts = [amount and -abs(amount) for amount in amounts]
        pairs = zip(rows[whole], amounts, strict=True)
        rows[whole] = [(base or _ZERO) + more if more else base for base, more in pairs]


def _is_dropped(refunded: Decimal | None, of_line: str | None, of_order: str | None) -> bool:
    """A cancelled line was never paid for. A cancelled order keeps what lines it has."""
    if of_line in ("refunded", "partially_refunded") and not refunded and of_order != "refunded":
        why = "The line is marked as refunded, but the file does not say by how much."
        raise BadCell("unknown_status", why)
    return of_line == "cancelled" != of_order


def _blank(rows: Columns, names: set[str] | frozenset[str], where: list[bool]) -> None:
    for name in names & rows.keys():
        rows[name] = [None if gone else v for v, gone in zip(rows[name], where, strict=True)]


def _find_refunds_by_sales(rows: Columns) -> None:
    """A refund's row repeats its order's total, and has less than nothing as its own sales."""
    events, totals = list(rows["event"]), list(rows["total"])
    for at, (sales, refunded) in enumerate(zip(rows["net_sales"], rows["refunded"], strict=True)):
        if sales is not None and (sales < 0 or (sales == 0 and refunded)):
            events[at], totals[at] = "refund", refunded or min(sales, totals[at] or _ZERO)
    rows["event"], rows["total"] = events, totals


def _find_refunds_by_sign(rows: Columns) -> None:
    """A negative row refunds the sale with its id. One that says it was paid needs such a sale."""
    if min(filter(None, rows["total"]), default=0) < 0:
        events, statuses = list(rows["event"]), map(status_of, *map(rows.__getitem__, STATUS))
        rows["needs_sale"] = needs_sale = [False] * rows.size
        orders = list(zip(rows["store"], rows["order_id"], strict=True))
        totals = [total or 0 for total in rows["total"]]
        sold = {order for order, total in zip(orders, totals, strict=True) if total > 0}
        for at, status in enumerate(statuses):
            if totals[at] < 0 and not events[at] and (status not in UNPAID or orders[at] in sold):
                events[at], needs_sale[at] = "refund", status != "refunded"
        rows["event"] = events


def _mark_refunds(rows: Columns, plan: ImportPlan) -> None:
    """A refund takes its sale's id, and keeps any id of its own as `refund_id`."""
    numbers, statuses, own_ids = list(rows["order_id"]), list(rows["status"]), [None] * rows.size
    sales = rows["refund_of"]
    for at, event in enumerate(rows["event"]):
        if event == "refund":
            if sales[at]:
                numbers[at], own_ids[at] = sales[at], numbers[at]
            # Without an id of its own, “cancelled” is said of the order, and the money went back.
            is_void = statuses[at] in ("pending", "failed", *["cancelled"] * bool(sales[at]))
            statuses[at] = "failed" if is_void else "refunded"
    rows["status"], rows["refund_id"] = statuses, own_ids
    if "order_id" in rows:
        rows["order_id"] = numbers
    if plan.events:  # The sender of a refund is the shop itself.
        _blank(rows, {"email"}, [event == "refund" for event in rows["event"]])
