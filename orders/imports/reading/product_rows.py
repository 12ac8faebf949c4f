"""A catalogue may describe a product on its first variant only, and give each image a row."""

from collections.abc import Iterable, Iterator

from orders.files.cells import BadCell, clean, read_id, squash
from orders.files.records import Malformed, Record
from orders.files.table import Table
from orders.imports.reading.mapping import CATEGORY_FIELDS


def variant_rows(
    records: Iterable[Record], columns: dict[str, int], table: Table
) -> Iterator[Record]:
    if {"product_id", "product"} <= columns.keys():
        records = _like_the_first_variant(records, columns, table)
    if {"product_id", "sku", "category"} <= columns.keys():
        records = _in_the_parents_category(records, columns, table)
    return iter(records)


def _like_the_first_variant(
    records: Iterable[Record], columns: dict[str, int], table: Table
) -> Iterator[Record]:
    id_at, name_at = columns["product_id"], columns["product"]
    others = [at for field, at in columns.items() if field not in ("product_id", "store")]
    inherited = [columns[field] for field in ("product", *CATEGORY_FIELDS) if field in columns]
    product, first = "", list[str]()
    for line, cells in records:
        if isinstance(cells, Malformed):
            pass
        elif clean(cells[name_at]) or not product or clean(cells[id_at]) != product:
            product, first = clean(cells[id_at]), list(cells)
        elif any(clean(cells[at]) for at in others):
            for at in inherited:
                cells[at] = cells[at] if clean(cells[at]) else first[at]
        else:
            table.skipped["blank"] += 1
            continue
        yield line, cells


def _in_the_parents_category(
    records: Iterable[Record], columns: dict[str, int], table: Table
) -> Iterator[Record]:
    """In WooCommerce's export a variation has no category. It names its parent's SKU or `id:7`."""
    parent_at, category_at = columns["product_id"], columns["category"]
    keys = {at: "id:" for at, name in enumerate(table.header) if squash(name) == "id"}
    keys[columns["sku"]] = ""
    categories: dict[str, str] = {}
    for line, cells in records:
        if isinstance(cells, Malformed):
            pass
        elif parent := _id_in(cells[parent_at]):
            own = cells[category_at]
            cells[category_at] = own if clean(own) else categories.get(parent, own)
        else:
            categories |= {
                mark + _id_in(cells[at]): cells[category_at] for at, mark in keys.items()
            }
        yield line, cells


def _id_in(cell: str) -> str:
    try:
        return read_id(cell)
    except BadCell:  # The row is quarantined when it is checked.
        return ""
