"""In a file of lines, `Total`, `Tax` and `Discount` may be the order's or the line's."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice

from orders.files.cells import BadCell, squash
from orders.imports.loading.base import Group
from orders.imports.reading import vocabulary
from orders.imports.reading.conventions import Reading
from orders.imports.reading.rows import RowReader, Values

_EITHER = ("total", "tax", "discount", "shipping", "refunded")
_ORDERS_TO_JUDGE_BY = 5000


def settle_line_columns(reading: Reading, reader: RowReader, groups: Iterable[Group]) -> None:
    """Judged by the orders with several lines, since only they can tell the two apart."""
    names = [name for name in _EITHER if name in reading.columns and name not in reading.per_line]
    if not reading.has_lines or not names or "order_id" not in reading.columns:
        return
    votes: Counter[str] = Counter()
    several = (records for _, records in groups if len(records) > 1)
    for records in islice(several, _ORDERS_TO_JUDGE_BY):
        try:
            rows = [reader.values(cells) for _, cells in records]
        except BadCell:
            continue
        if (
            len({(row.get("store"), row.get("updated_at")) for row in rows if "placed_at" in row})
            < 2
        ):
            for name in names:
                votes[name] += _vote(name, rows)

    for name in names:
        if votes[name] > 0:
            column = reading.header[reading.columns[name]]
            if name == "total":
                del reading.columns[name]
                reading.notes.append(
                    f"“{column}” is each line's total, so the lines were added up."
                )
            else:
                reading.per_line.append(name)
                reading.notes.append(f"“{column}” differs from line to line, so it was added up.")


def note_lines_without_prices(reading: Reading, groups: Iterable[Group]) -> None:
    """With no price column a row is an order, which is wrong if its total is only a line's."""
    if reading.has_lines or not {"order_id", "total"} <= reading.columns.keys():
        return
    fields = vocabulary.synonyms("orders")
    names = {*fields["sku"], *fields["product"]}
    items = [at for at, name in enumerate(reading.header) if squash(name) in names]
    if not items or "event" in reading.columns:
        return
    for _, records in islice(groups, _ORDERS_TO_JUDGE_BY):
        if len({cells[items[0]] for _, cells in records}) > 1:
            column = reading.header[reading.columns["total"]]
            reading.notes.append(
                f"Some orders have a row for each item, but only their first row counts. If "
                f"“{column}” is each line's amount, read it as such with "
                f'--map "line_total={column}".'
            )
            return


def _vote(name: str, rows: list[Values]) -> int:
    """1 for the line's, -1 for the order's, and 0 when this order does not show."""
    values = [row[name].value for row in rows if name in row and row[name].value]
    if name == "total":
        return (1 if all(map(_is_line_total, rows)) else -1) if values else 0
    if len(set(values)) > 1:
        return 1
    return -1 if len(values) > 1 and len({_gross(row) for row in rows}) > 1 else 0


def _gross(row: Values) -> Decimal:
    if "line_total" in row:
        return Decimal(row["line_total"].value)
    quantity = row["quantity"].value if "quantity" in row else 1
    return Decimal(quantity * row["unit_price"].value if "unit_price" in row else 0)


def _is_line_total(row: Values) -> bool:
    if "total" not in row:
        return False
    discount, line_discount, tax = (
        abs(row[name].value) if name in row else 0 for name in ("discount", "line_discount", "tax")
    )
    net = _gross(row) - discount - line_discount
    return any(
        abs(row["total"].value - x) <= Decimal("0.01") for x in (_gross(row), net, net + tax)
    )
