"""In a file of lines, `Total`, `Tax` and `Discount` may be the order's or the line's."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from orders.files.cells import is_blank, squash
from orders.files.records import Record
from orders.imports.reading import vocabulary
from orders.imports.reading.conventions import ImportPlan, Options
from orders.imports.reading.questions import Choice, Question
from orders.imports.reading.rows import RowReader, Values
from orders.imports.reading.signs import says
from orders.imports.staging import Groups

_EITHER = ("total", "tax", "discount", "shipping", "refunded")
_SIGNS = {"shipping": 1, "tax": 1, "discount": -1}
_CENT = Decimal("0.01")
_FRACTION = re.compile(r"-?0?([.,]\d+)?|1")
_ROUND = re.compile(r"(\d?[05])?")
_AMOUNTS_THAT_DECIDE = 3
_VAT_RATES = (10, 15, *range(18, 28))
ORDERS_TO_JUDGE_BY = 5000


def decide_line_columns(reader: RowReader, groups: Groups, options: Options, may_ask: bool) -> None:
    """Changes the reader's plan. Give it orders with several rows, since only they can show it."""
    plan = reader.plan
    if "order_id" not in plan.columns:
        return
    if not plan.has_lines:
        if may_ask and "total" not in options.map:
            _ask_about_items_without_prices(plan, groups)
        return
    names = [name for name in _EITHER if name in plan.columns and name not in plan.per_line]
    orders = list(_orders(reader, groups)) if names else []
    votes = {name: sum(_vote(name, rows) for rows in orders) for name in names}
    # A file that repeats one of an order's own amounts on each line does so with all of them.
    repeats_amounts = min(votes.get("total", 0), votes.get("tax", 0)) < 0
    for name in names:
        column, told = plan.header[plan.columns[name]], options.charges.get(name)  # type: ignore[call-overload]
        if name == "total":
            if votes[name] > 0:
                del plan.columns[name]
                plan.notes.append(f"“{column}” is each line's total, so the lines were added up.")
        elif told == "line" or (votes[name] > 0 and not told):
            plan.per_line.append(name)
            plan.notes.append(f"“{column}” belongs to each line, so it was added up.")
        elif may_ask and not (told or repeats_amounts or says("of_the_order", column)):
            is_own_format = plan.header[plan.columns["placed_at"]] == "placed_at" and column == name
            _ask_about_repeats(name, column, orders, 1 if is_own_format else _AMOUNTS_THAT_DECIDE)


def _orders(reader: RowReader, groups: Groups) -> Iterator[list[Values]]:
    parsed = reader.parse(groups.records)
    for positions in filter(parsed.faults.keys().isdisjoint, groups.positions()):
        rows = [parsed.row(at) for at in positions]
        versions = {(row.get("store"), row.get("updated_at")) for row in rows if "placed_at" in row}
        if len(versions) < 2:
            yield rows


def _ask_about_repeats(name: str, column: str, orders: list[list[Values]], enough: int) -> None:
    """An amount that differs between orders, but not between unlike lines of one, is the order's.

    Under the fields' own names one such amount is enough, since the manual says what they mean.
    """
    is_repeated, on_unlike_lines = False, set()
    for rows in orders:
        amounts = [row[name] for row in rows if row.get(name)]
        is_repeated |= len(amounts) > 1 and len(set(amounts)) == 1
        if _vote(name, rows) < 0:
            on_unlike_lines.add(amounts[0])
    if is_repeated and len(on_unlike_lines) < enough:
        raise Question(
            "unread_column",
            f"Does “{column}”, which is the same on each line of an order, count once for the "
            "order or for every line?",
            Choice("Once for the order", charges={name: "order"}),
            Choice("For every line", charges={name: "line"}),
        )


def _ask_about_items_without_prices(plan: ImportPlan, groups: Groups) -> None:
    """With no price column a row is an order, which is wrong if its total is only a line's."""
    fields = vocabulary.synonyms("orders")
    names = {*fields["sku"], *fields["product"]}
    item = next((at for at, name in enumerate(plan.header) if squash(name) in names), None)
    if item is None or not plan.columns.keys().isdisjoint({"event", "updated_at", "store"}):
        return
    total, repeated = plan.columns["total"], set()
    for positions in groups.positions():
        rows = [groups.records[at][1] for at in positions]
        amounts = [row[total] for row in rows if not is_blank(row[total])]
        if len(amounts) > 1 and len({row[item] for row in rows}) > 1:
            repeated.add(amounts[0] if len(set(amounts)) == 1 else None)
    if None in repeated or 0 < len(repeated) < _AMOUNTS_THAT_DECIDE:
        column = plan.header[total]
        if None in repeated or not says("of_the_order", column):
            raise Question(
                "unread_column",
                f"Some orders have a row for each item: is “{column}” each item's amount, or "
                "the whole order's?",
                Choice("Each item's", map={"line_total": column}),
                Choice("The whole order's", map={"total": column}),
            )


def _vote(name: str, rows: list[Values]) -> int:
    """1 for the line's, -1 for the order's, and 0 when this order does not show."""
    values = [row[name] for row in rows if row.get(name)]
    if name == "total":
        return (1 if all(map(_is_line_total, rows)) else -1) if values else 0
    if len(values) < 2:
        return 0
    if len(set(values)) > 1 or _total_needs_every_line(name, rows):
        return 1
    return -1 if len({_gross(row) for row in rows}) > 1 else 0


def _total_needs_every_line(name: str, rows: list[Values]) -> bool:
    """Whether the order's total adds up only if this charge counts on each of its lines."""
    totals = {row["total"] for row in rows if row.get("total")}
    if len(totals) != 1 or name not in _SIGNS:
        return False
    total = sum(_gross(row) - abs(row.get("line_discount", 0)) for row in rows)
    for charge, sign in _SIGNS.items():
        amounts = [abs(row.get(charge, 0)) for row in rows]
        total += sign * sum(amounts if charge == name else set(amounts))
    return bool(abs(total - totals.pop()) <= _CENT)


def ask_about_rate(reader: RowReader, name: str, records: list[Record]) -> None:
    """`records` has a row for each value of a discount, whose header does not call it a rate."""
    plan, parsed = reader.plan, reader.parse(records)
    rows = [parsed.row(at) for at in range(parsed.size) if at not in parsed.faults]
    rows = [row for row in rows if row.get(name)]

    def fits(net: Callable[[Decimal, Decimal], Decimal]) -> int:
        lines = (row for row in rows if "total" in row and plan.has_lines)
        return sum(abs(net(_gross(row), abs(row[name])) - row["total"]) <= _CENT for row in lines)

    written = [cells[plan.columns[name]].strip() for _, cells in records]
    as_amount = fits(lambda gross, discount: gross - discount)
    is_percent = "%" in "".join(written) or fits(lambda gross, n: gross * (1 - n / 100)) > as_amount
    if plan.has_lines and "total" not in plan.columns and all(map(_ROUND.fullmatch, written)):
        # Beside prices such as 10.00, bare numbers such as 10 and 20 are not written as money.
        is_unlike = len(rows) > 1 and any(
            str(row.get("unit_price")).endswith(".00") for row in rows
        )
        is_percent |= is_unlike or any(0 < _gross(row) < row[name] for row in rows)
    # Beside a total, one or two such as 0.50 are small change.
    is_change = "total" in plan.columns and len(rows) < _AMOUNTS_THAT_DECIDE
    is_change &= all(row[name].as_tuple().exponent == -2 for row in rows)
    is_fraction = fits(lambda gross, rate: gross * (1 - rate)) > as_amount or (
        any(abs(row[name]) < 1 for row in rows)
        and all(map(_FRACTION.fullmatch, written))
        and not (as_amount or is_change)
    )
    if is_percent or is_fraction:
        column = plan.header[plan.columns[name]]
        rate = "discount_percent" if is_percent else "discount_rate"
        choices = [
            Choice("A rate, still to be taken off the prices", map={rate: column, name: ""}),
            Choice("A rate that has already been taken off", map={name: ""}),
            Choice("An amount of money", map={name: column}),
        ]
        raise Question(
            "unread_column",
            f"Is “{column}” a rate, such as 20% off, or an amount of money?",
            *choices[0 if plan.has_lines else 1 :],
        )


def ask_about_included_tax(reader: RowReader, records: list[Record]) -> None:
    """A tax of 3.33 on a price of 20.00 is 20% of what is left, so the price includes it."""
    plan, parsed = reader.plan, reader.parse(records[:100])
    if "total" in plan.columns or plan.tax_added_in is not None:
        return
    rows = [parsed.row(at) for at in range(parsed.size) if at not in parsed.faults]
    taxed = [(float(_gross(row)), float(row["tax"])) for row in rows if row.get("tax")]

    def fits(shares: list[float]) -> int:
        return sum(any(abs(price * s - tax) < 0.0051 for s in shares) for price, tax in taxed)

    on_top = fits([half / 200 for half in range(55)])
    if fits([rate / (100 + rate) for rate in _VAT_RATES]) > max(on_top, len(taxed) / 3):
        column = plan.header[plan.columns["tax"]]
        raise Question(
            "unread_column",
            f"Do the prices already include “{column}”?",
            Choice("Yes, add nothing", map={"tax": ""}),
            Choice("No, it comes on top", map={"tax": column}),
        )


def _gross(row: Values) -> Decimal:
    if "line_total" in row:
        return Decimal(row["line_total"])
    return Decimal(row.get("quantity", 1) * row.get("unit_price", 0))


def _is_line_total(row: Values) -> bool:
    if "total" not in row:
        return False
    discount, line_discount, tax = (
        abs(row.get(name, 0)) for name in ("discount", "line_discount", "tax")
    )
    rate = row.get("discount_percent", 0) + row.get("discount_rate", 0)
    net = _gross(row) * (1 - rate) - discount - line_discount
    return any(abs(row["total"] - x) <= _CENT for x in (_gross(row), net, net + tax))
