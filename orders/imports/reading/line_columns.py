"""In a file of lines, `Total`, `Tax` and `Discount` may be the order's or the line's."""

from collections import Counter
from decimal import Decimal

from orders.files.cells import squash
from orders.imports.reading import vocabulary
from orders.imports.reading.conventions import ImportPlan
from orders.imports.reading.rows import RowReader, Values
from orders.imports.staging import Groups

_EITHER = ("total", "tax", "discount", "shipping", "refunded")
ORDERS_TO_JUDGE_BY = 5000


def decide_line_columns(reader: RowReader, orders: Groups) -> None:
    """Changes the reader's plan. Give it orders with several rows, since only they can show it."""
    plan = reader.plan
    names = [name for name in _EITHER if name in plan.columns and name not in plan.per_line]
    if not plan.has_lines or not names or "order_id" not in plan.columns:
        return
    votes: Counter[str] = Counter()
    parsed = reader.parse(orders.records)
    for positions in filter(parsed.faults.keys().isdisjoint, orders.positions()):
        rows = [parsed.row(at) for at in positions]
        versions = {(row.get("store"), row.get("updated_at")) for row in rows if "placed_at" in row}
        if len(versions) < 2:
            for name in names:
                votes[name] += _vote(name, rows)

    for name in names:
        if votes[name] > 0:
            column = plan.header[plan.columns[name]]
            if name == "total":
                del plan.columns[name]
                plan.notes.append(f"“{column}” is each line's total, so the lines were added up.")
            else:
                plan.per_line.append(name)
                plan.notes.append(f"“{column}” differs from line to line, so it was added up.")


def note_lines_without_prices(plan: ImportPlan, orders: Groups) -> None:
    """With no price column a row is an order, which is wrong if its total is only a line's."""
    if plan.has_lines or not {"order_id", "total"} <= plan.columns.keys():
        return
    fields = vocabulary.synonyms("orders")
    names = {*fields["sku"], *fields["product"]}
    items = [at for at, name in enumerate(plan.header) if squash(name) in names]
    if not items or "event" in plan.columns:
        return
    for positions in orders.positions():
        if len({orders.records[at][1][items[0]] for at in positions}) > 1:
            column = plan.header[plan.columns["total"]]
            plan.notes.append(
                f"Some orders have a row for each item, but only their first row counts. If "
                f"“{column}” is each line's amount, read it as such with "
                f'--map "line_total={column}".'
            )
            return


def _vote(name: str, rows: list[Values]) -> int:
    """1 for the line's, -1 for the order's, and 0 when this order does not show."""
    values = [row[name] for row in rows if row.get(name)]
    if name == "total":
        return (1 if all(map(_is_line_total, rows)) else -1) if values else 0
    if len(set(values)) > 1:
        return 1
    return -1 if len(values) > 1 and len({_gross(row) for row in rows}) > 1 else 0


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
    net = _gross(row) - discount - line_discount
    return any(abs(row["total"] - x) <= Decimal("0.01") for x in (_gross(row), net, net + tax))
