"""A catalogue may describe a product on its first variant only, and give each image a row."""

from collections.abc import Iterable, Iterator

from orders.files.cells import clean
from orders.files.records import Malformed, Record
from orders.files.table import Table
from orders.imports.reading.mapping import CATEGORY_FIELDS


def variant_rows(
    records: Iterable[Record], columns: dict[str, int], table: Table
) -> Iterator[Record]:
    if not {"product_id", "product"} <= columns.keys():
        yield from records
        return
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
