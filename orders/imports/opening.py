"""Opens an import's file: its table, its columns, its rows and a reader for them."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from orders.files.records import Malformed, Record
from orders.files.table import Table, open_table
from orders.imports.models import Import, Kind
from orders.imports.reading.conventions import ImportPlan, Options
from orders.imports.reading.foreign_ids import has_foreign_ids
from orders.imports.reading.ledgers import sales_only
from orders.imports.reading.mapping import (
    ColumnMap,
    header_score,
    map_columns,
)
from orders.imports.reading.product_rows import variant_rows
from orders.imports.reading.rows import RowReader, Stores
from orders.imports.reading.sheets import with_like_sheets
from orders.imports.stored_text import ANY_BYTES
from tenants.accounts.models import Store

_SAMPLE_ROWS = 200


def table_of(source: Import, path: Path | None = None, *, is_lenient: bool = False) -> Table:
    """Once rows of a file have been loaded, it is too late to refuse its encoding."""
    options = Options(**source.options)
    score = header_score(source.kind, options.map)
    errors = ANY_BYTES if is_lenient or source.rows else ""
    was_mixed = errors and source.detected.get("encoding") == "utf-8 with cp1252"
    encoding, path = "utf-8" if was_mixed else options.encoding, path or source.path
    table = open_table(path, score, sheet=options.sheet, encoding=encoding, errors=errors)
    return table if options.sheet else with_like_sheets(table)


def map_table(source: Import, table: Table) -> ColumnMap:
    sample = [
        cells for _, cells in islice(table.rows(), _SAMPLE_ROWS) if not isinstance(cells, Malformed)
    ]
    names = f"{source.file_name} {table.detected.get('member', '')}"
    told = source.options["map"]
    mapped = map_columns(source.kind, table.header, sample, told=told, file_name=names)
    if source.kind == Kind.CUSTOMERS and "customer_id" not in told:
        if source.groups_done and source.reading:  # It goes on as it began.
            is_foreign = "customer_id" not in source.reading["columns"]
        else:
            only = None if "store" in mapped.columns else source.default_store
            stores = [only] if only else _allowed_stores(source)
            is_foreign = has_foreign_ids(mapped, sample, stores)
        if is_foreign:
            mapped.columns.pop("customer_id", None)
    return mapped


def _allowed_stores(source: Import) -> list[Store]:
    return [source.store] if source.store else list(Store.objects.all())


def reader_for(source: Import, plan: ImportPlan) -> RowReader:
    return RowReader(plan, Stores(_allowed_stores(source), source.default_store))


def records_of(source: Import, table: Table, plan: ImportPlan) -> Iterator[Record]:
    if source.kind == Kind.PRODUCTS:
        return variant_rows(table.rows(), plan.columns, table)
    return sales_only(table.rows(), plan, table) if source.kind == Kind.ORDERS else table.rows()
