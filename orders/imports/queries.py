from contextlib import suppress
from datetime import date
from uuid import UUID

from django.db.models import Q

from orders.files.cells import BadCell, squash
from orders.files.table import open_table
from orders.imports.models import UNDER_WAY, Import, Kind, QuarantinedRow, SavedMapping
from orders.imports.reading.conventions import ImportPlan, Options
from orders.imports.reading.fields import parser_for
from orders.imports.reading.mapping import header_score
from orders.imports.stored_text import ANY_BYTES
from orders.sales.links import every_store
from orders.sales.models import Order
from tenants.accounts.models import Store
from tenants.base.digests import digest_of
from tenants.base.refusals import Refusal
from tenants.base.scope import tenant_scope

# For each reason, the fields that cause it by being blank.
_NEEDED = {
    "unknown_store": ("store",),
    "invalid_date": ("placed_at",),
    "invalid_amount": ("total", "unit_price", "line_total", "quantity", "price", "stock"),
    "missing_order_id": ("order_id",),
    "missing_customer_id": ("customer_id", "email", "phone"),
    "missing_sku": ("sku",),
}
_READABLE_BUT_WRONG = {
    "unknown_store": ("store",),
    "unknown_status": ("status",),
    "invalid_email": ("email",),
    "conflicting_identity": ("customer_id",),
    "future_date": ("placed_at",),
    "negative_amount": ("total", "price"),
}


def import_is_running(store: Store) -> bool:
    """Whether the store's figures may be about to change, even by an import that spans stores."""
    with tenant_scope(store.tenant_id):
        imports = Import.objects.filter(Q(store=store) | Q(store=None))
        replaying = QuarantinedRow.objects.filter(status=QuarantinedRow.Status.REPLAYING)
        return (
            imports.filter(status__in=UNDER_WAY).exists()
            or replaying.filter(source__in=imports).exists()
        )


def being_reverted() -> set[UUID]:
    with every_store():
        reverting = Import.objects.filter(status=Import.Status.REVERTING)
        return set(reverting.values_list("pk", flat=True))


def quarantined_order_rows(store: Store) -> int:
    """A row that names no known store may be this store's, so it counts too."""
    waiting = (QuarantinedRow.Status.OPEN, QuarantinedRow.Status.REPLAYING)
    with tenant_scope(store.tenant_id):
        rows = QuarantinedRow.objects.filter(status__in=waiting, source__kind=Kind.ORDERS)
        return rows.filter(Q(store=store) | Q(store=None)).count()


def orders_are_partly_loaded(store: Store) -> bool:
    """Whether an import of orders is under way, or has failed part of the way through."""
    unfinished = Q(status__in=UNDER_WAY) | Q(status=Import.Status.FAILED, groups_done__gt=0)
    with tenant_scope(store.tenant_id):
        imports = Import.objects.filter(Q(store=store) | Q(store=None), kind=Kind.ORDERS)
        return imports.filter(unfinished).exists()


def orders_lack_column(store: Store, field: str, first_day: date, last_day: date) -> bool:
    """Whether any order of these days was last written by a file with no column for the field."""
    with tenant_scope(store.tenant_id):
        without = Import.objects.filter(kind=Kind.ORDERS).exclude(reading__columns__has_key=field)
        orders = Order.objects.filter(store=store, placed_on__range=(first_day, last_day))
        return orders.filter(import_id__in=without.values("pk")).exists()


def suspect_cells(row: QuarantinedRow) -> list[int]:
    """The positions of the cells that most likely need correcting."""
    plan = row.source.plan
    return [plan.columns[name] for name in suspect_fields(plan, row.current_cells, row.reason)]


def suspect_fields(plan: ImportPlan, cells: list[str], reason: str) -> list[str]:
    suspects = []
    for name, at in plan.columns.items():
        if not cells[at].strip():
            is_suspect = name in _NEEDED.get(reason, ())
        else:
            try:
                parser_for(name, plan)(cells[at])
                is_suspect = name in _READABLE_BUT_WRONG.get(reason, ())
            except BadCell:
                is_suspect = True
        if is_suspect:
            suspects.append(name)
    return suspects


def header_digest(source: Import) -> str:
    table = open_table(source.path, header_score(source.kind, {}), errors=ANY_BYTES)
    return digest_of([squash(name) for name in table.header])


def saved_options(source: Import) -> Options | None:
    mappings = SavedMapping.objects.filter(kind=source.kind)
    try:
        saved = mappings.exists() and mappings.filter(header_digest=header_digest(source)).first()
    except Refusal:
        return None  # The preview will say what is wrong with the file.
    if not saved:
        return None
    # These come from `habits.py` instead, where they stay within a store and yield to the file.
    left_out = {
        "statuses",
        "decimal_mark",
        saved.options.get("date_order") != "ymd" and "date_order",
    }
    with suppress(Refusal):  # A saved code page would garble a file that is now Unicode.
        if saved.options.get("encoding") and not open_table(source.path).is_in_code_page:
            left_out.add("encoding")
    return Options(**{name: said for name, said in saved.options.items() if name not in left_out})
