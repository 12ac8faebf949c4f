"""A ledger lists sales and refunds among payouts, fees and holds, which are skipped."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial

from orders.files.cells import clean, quoted, squash
from orders.files.records import Malformed, Record
from orders.files.table import Table
from orders.imports.reading.conventions import ImportPlan
from orders.imports.reading.fields import event_in
from orders.imports.reading.vocabulary import STATUS_FIELDS, status_key

_REASONS_SHOWN = 10
_NEGATIVE = re.compile("[-−–(]")


def sales_only(records: Iterator[Record], plan: ImportPlan, table: Table) -> Iterator[Record]:
    """Leaves out the rows that are neither sale nor refund, and counts them on `table`."""
    is_ledger = "event" in plan.columns or "balance_impact" in plan.columns
    if not is_ledger and "not_a_sale" not in plan.statuses.values():
        return records
    telling = [name for name in (*STATUS_FIELDS, "balance_impact") if name in plan.columns]
    why_not = lru_cache(1000)(partial(_why_not, plan))
    total = plan.columns.get("total") if plan.events else None
    table.not_sales.clear()

    def is_sale(record: Record) -> bool:
        if isinstance(cells := record[1], Malformed):
            return True
        is_outgoing = total is not None and bool(_NEGATIVE.search(cells[total]))
        if why := why_not(is_outgoing, **{name: cells[plan.columns[name]] for name in telling}):
            table.skipped["not_sales"] += 1
            table.not_sales[why] += 1
        return not why

    return filter(is_sale, records)


def skipped_notes(table: Table) -> list[str]:
    reasons = [f"{count:,} {why}" for why, count in table.not_sales.most_common(_REASONS_SHOWN)]
    more = ", and others" * (len(table.not_sales) > _REASONS_SHOWN)
    return [f"Rows that are not sales were skipped: {', '.join(reasons)}{more}."] if reasons else []


def _why_not(plan: ImportPlan, is_outgoing: bool, **cells: str) -> str:
    for cell in cells.values():
        if plan.statuses.get(status_key(cell)) == "not_a_sale":
            return quoted(clean(cell))
    cell = clean(cells.get("event", ""))
    if (event := event_in(plan, cell)) == "other":
        return quoted(cell)
    if squash(cells.get("balance_impact", "")) == "memo":
        return f"{quoted(cell or 'Memo')} that moved no money"
    # A ledger with signed amounts also has what the shop bought, and what it was given back.
    if plan.events and event == ("sale" if is_outgoing else "refund"):
        return f"{quoted(cell)} paid {'by' if is_outgoing else 'to'} the shop"
    return ""
