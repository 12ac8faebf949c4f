"""Decides what a later sight of an order means. Old files never roll an order back."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, Literal

from orders.files.cells import BadCell
from orders.imports.checking.order_builder import IncomingOrder
from orders.imports.checking.orders import conflict
from orders.sales.order_book import StoredOrder, Version
from orders.sales.rules import Line, OrderContent
from tenants.base.money import DIGITS

# How a file's end compares with that of the file that gave the stored order.
Age = Literal["older", "newer", "unknown"]

# An order only moves towards the higher numbers.
_STAGE = {
    "pending": 0,
    "failed": 0,
    "partially_paid": 1,
    "paid": 2,
    "partially_refunded": 3,
    "refunded": 4,
    "cancelled": 4,
}
_PROGRESS = ("status", "refunded_minor", "shipped_at", "delivered_at")
_CHARGES = {"shipping_minor": 1, "tax_minor": 1, "discount_minor": -1}
# What only some sources say of a line. Learning it is no change to the order itself.
_NO_BREAKDOWN: dict[str, Any] = dict.fromkeys(("allocated_discount_minor", "tax_minor", "taxable"))
_NO_BREAKDOWN |= {"category": ""}


def revised_content(
    order: IncomingOrder,
    stored: StoredOrder,
    earlier: Sequence[OrderContent],
    customer_id: int | None,
    age: Callable[[], Age],
    was_synced: Callable[[], bool],
    *,
    is_sync: bool,
    is_typed: bool,
) -> OrderContent | None:
    """What the order becomes, or None when the file says nothing new. Raises for quarantine."""
    current = stored.content
    if order.placed_on != stored.placed_on:
        raise conflict(f"It is stored with the date {stored.placed_on}, not {order.placed_on}.")
    if order.content._replace(customer_id=customer_id) == current:
        return None
    currency = order.content.currency
    if currency != current.currency and (
        "currency" in order.given or DIGITS[currency] != DIGITS[current.currency]
    ):
        raise conflict(f"It is stored in {current.currency}, not {currency}.")

    highest = max((line.number for v in (current, *earlier) for line in v.lines), default=0)
    revised = _merged(order, current, highest)._replace(customer_id=customer_id)
    if revised == current:
        return None
    if _without_breakdown(revised) == _without_breakdown(current):
        return revised if _breakdown_matters(revised) or _gains_category(current, revised) else None
    # A sync reads the order as it is now, so it corrects even a version with the same time.
    if order.updated_at and (is_sync or order.updated_at > (stored.updated_at or order.updated_at)):
        return revised
    step = _step_backwards(current, revised)
    # A sync would not correct the file, since it does not read an unchanged order again.
    if not (step or is_sync) and (doubt := _doubt(current, revised, earlier)) and was_synced():
        step = f"{doubt} an order that a sync has read from the shop"
    changes_customer = customer_id != current.customer_id
    for version in earlier:
        is_same_customer = not changes_customer or version.customer_id == customer_id
        again = _merged(order, version, highest)
        if is_same_customer and _without_breakdown(again) == _without_breakdown(version):
            if is_typed and not (step or order.updated_at):
                raise BadCell(
                    "stale_update",
                    "This matches an earlier version of the order. Without `updated_at`, a change "
                    "back cannot be told from an old request that came again.",
                )
            # A newer file puts back what an older one has overwritten.
            return revised if not step and age() == "newer" else None
    if step:
        raise BadCell("stale_update", f"This looks like an old export: it would {step}.")
    if not _only_moves_forwards(current, revised) and age() == "older":
        raise BadCell(
            "stale_update",
            "This file ends before the one that gave the stored order, and differs from it in "
            "more than a refund, a cancellation or its fulfilment.",
        )
    return revised


def chosen_content(
    order: IncomingOrder, stored: StoredOrder, earlier: list[Version]
) -> OrderContent:
    versions = [stored.content, *(version.content for version in earlier)]
    highest = max((line.number for content in versions for line in content.lines), default=0)
    return _merged(order, stored.content, highest)._replace(currency=order.content.currency)


def in_place_of(old: StoredOrder, order: IncomingOrder) -> OrderContent:
    """Only the numbers of the old lines are kept, since refunds and exchanges refer to them."""
    if not (old.content.lines and order.content.lines):
        return order.content
    lines = [{n: getattr(line, n) for n in Line._fields[1:]} for line in order.content.lines]
    highest = max(line.number for line in old.content.lines)
    stored = tuple(line._replace(category="") for line in old.content.lines)
    return order.content._replace(lines=_merged_lines(lines, stored, highest))


def is_outdated(order: IncomingOrder, stored: StoredOrder, earlier: list[Version]) -> bool:
    """Whether it is stamped as older, or lost a choice and the order has not changed since."""
    if order.updated_at and stored.updated_at and order.updated_at != stored.updated_at:
        return order.updated_at < stored.updated_at
    return any(
        lost.placed_on == order.placed_on
        and _without_breakdown(_merged(order, lost.content, 0)) == _without_breakdown(lost.content)
        for lost in takewhile(lambda version: version.is_passed_over, reversed(earlier))
    )


def _without_breakdown(content: OrderContent) -> OrderContent:
    lines = tuple(line._replace(**_NO_BREAKDOWN) for line in content.lines)
    return content._replace(lines=lines, subtotal_minor=None)


def _breakdown_matters(content: OrderContent) -> bool:
    """Without tax or a discount there is nothing for a refund to divide among the lines."""
    has_line_tax = any(line.tax_minor for line in content.lines)
    return bool(content.tax_minor or content.discount_minor or has_line_tax)


def _gains_category(current: OrderContent, revised: OrderContent) -> bool:
    pairs = zip(current.lines, revised.lines, strict=True)
    return any(old.category != new.category for old, new in pairs)


def _merged(order: IncomingOrder, base: OrderContent, highest_line: int) -> OrderContent:
    """`base`, overlaid with the fields that the file has columns for."""
    merged = base._replace(**{name: getattr(order.content, name) for name in order.given})
    if not order.content.lines:
        return merged
    lines = [{n: getattr(line, n) for n in order.given_for_lines} for line in order.content.lines]
    merged = merged._replace(lines=_merged_lines(lines, base.lines, highest_line))
    if "subtotal_minor" not in order.given and _priced(merged) != _priced(base):
        merged = merged._replace(subtotal_minor=None)
    if "total_minor" in order.given or (base.lines and _priced(merged) == _priced(base)):
        return merged
    kept = sum(sign * getattr(base, n) for n, sign in _CHARGES.items() if n not in order.given)
    if "discount_minor" not in order.given_for_lines:
        kept -= sum(line.discount_minor for line in merged.lines)
    return merged._replace(total_minor=order.content.total_minor + kept)


def _priced(content: OrderContent) -> tuple[Any, ...]:
    return (
        [(line.gross_minor, line.discount_minor) for line in content.lines],
        [getattr(content, name) for name in _CHARGES],
    )


def _merged_lines(
    incoming: list[dict[str, Any]], stored: tuple[Line, ...], highest: int
) -> tuple[Line, ...]:
    """A line keeps its number: matched first as unchanged, then by SKU, then by name."""
    given = [name for name in incoming[0] if name not in _NO_BREAKDOWN]
    names: list[str] = [name for name in ("product", "variant") if name in given]
    # Of equal lines, the one that has not moved is matched first.
    at = {line.number: line for line in stored}
    merged: list[Line] = []
    unmatched = []
    for number, line in enumerate(incoming, 1):
        if number in at and all(getattr(at[number], name) == line[name] for name in given):
            merged.append(_merged_line(line, at.pop(number)))
        else:
            unmatched.append(line)
    free = list(at.values())
    for fields in (given, ["sku"] if "sku" in given else names, names):
        candidates: defaultdict[tuple[Any, ...], deque[Line]] = defaultdict(deque)
        for old in free:
            candidates[tuple(getattr(old, name) for name in fields)].append(old)
        remaining = []
        for line in unmatched:
            queue = candidates[tuple(line[name] for name in fields)]
            if queue and _may_be_one_line(line, queue[0], fields):
                merged.append(_merged_line(line, queue.popleft()))
            else:
                remaining.append(line)
        unmatched, free = remaining, sorted(old for queue in candidates.values() for old in queue)
    merged.extend(Line(number, **line) for number, line in enumerate(unmatched, highest + 1))
    return tuple(sorted(merged))


def _merged_line(line: dict[str, Any], old: Line) -> Line:
    """A stored discount or tax was worked out on the old price, so a new price drops it."""
    # A line keeps its first category, so that two exports cannot take turns to change it.
    line = {**line, "category": old.category or line.get("category", "")}
    new = old._replace(**line)
    if (new.gross_minor, new.discount_minor) == (old.gross_minor, old.discount_minor):
        return new
    return old._replace(allocated_discount_minor=None, tax_minor=None)._replace(**line)


def _may_be_one_line(line: dict[str, Any], old: Line, matched_on: list[str]) -> bool:
    if matched_on == ["sku"]:
        return bool(old.sku)
    return not (old.sku and line.get("sku")) or old.sku == line["sku"]


def _only_moves_forwards(current: OrderContent, revised: OrderContent) -> bool:
    """`revised` takes no step backwards. Another date for the same shipment is no step at all."""
    rest = revised._replace(**{name: getattr(current, name) for name in _PROGRESS})
    has_moved = _STAGE[revised.status] > _STAGE[current.status]
    has_moved |= revised.refunded_minor > current.refunded_minor
    return (
        _without_breakdown(rest) == _without_breakdown(current)
        and (has_moved or revised.status == current.status)
        and current.shipped_at in (None, revised.shipped_at)
        and current.delivered_at in (None, revised.delivered_at)
    )


def _step_backwards(current: OrderContent, revised: OrderContent) -> str | None:
    if _STAGE[revised.status] < _STAGE[current.status]:
        return f"move the order from {current.status} back to {revised.status}".replace("_", " ")
    if revised.refunded_minor < current.refunded_minor:
        return "lower the amount that has been refunded"
    if current.shipped_at and not revised.shipped_at:
        return "mark a shipped order as not shipped"
    if current.delivered_at and not revised.delivered_at:
        return "mark a delivered order as not delivered"
    return None


def _doubt(
    current: OrderContent, revised: OrderContent, earlier: Sequence[OrderContent]
) -> str | None:
    """What a shop's export may say of an order only because it was edited or had an exchange."""
    if _adds_to(current, revised):
        return "add items or money to"
    # An export counts the repayment of an edit as refunded. A sync has taken it off the total
    # instead, and does not keep its amount, so it cannot be told from a new refund.
    if revised.refunded_minor > current.refunded_minor and _was_lowered(current, earlier):
        return "count as a refund what may be the repayment of an edit to"
    return None


def _was_lowered(current: OrderContent, earlier: Sequence[OrderContent]) -> bool:
    has_removed_line = any(not line.quantity for line in current.lines)
    return has_removed_line or any(old.total_minor > current.total_minor for old in earlier)


def _adds_to(current: OrderContent, revised: OrderContent) -> bool:
    before, after = (sum(line.quantity for line in each.lines) for each in (current, revised))
    return revised.total_minor > current.total_minor or (bool(current.lines) and after > before)
