"""What the report says about the columns that a file lacks."""

from orders.files.table import Table
from orders.imports.reading.conventions import ImportPlan
from orders.imports.reading.rows import CONSENT_FIELDS


def gaps_in_orders(plan: ImportPlan, table: Table) -> list[str]:
    notes = []
    for name, *cells in zip(plan.header, *table.sample, strict=False):
        if "email" not in plan.columns and sum("@" in cell for cell in cells) * 2 > len(cells):
            notes.append(
                f'If “{name}” has the buyers\' addresses, name it with --map "email={name}".'
            )
    if "unit_price" in plan.columns and not plan.columns.keys() & {"quantity", "total"}:
        notes.append("No column holds a quantity, so each line is one piece.")
    if not plan.columns.keys() & {"customer_id", "email", "phone"}:
        notes.append("No column identifies customers, so every order is a guest order.")
    if "order_id" not in plan.columns:
        notes.append("No column holds an order id, so each row is an order of its own.")
    return notes


def gaps_in_customers(plan: ImportPlan) -> list[str]:
    has_consent = not CONSENT_FIELDS.isdisjoint(plan.columns | plan.fixed)
    return [] if has_consent else ["No column holds consent, so nobody's consent changes."]
