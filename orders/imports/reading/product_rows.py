"""A catalogue may name a product on its first variant only, and give each further image a row."""

from collections.abc import Iterable, Iterator

from orders.files.cells import clean
from orders.files.records import Malformed, Record
from orders.files.table import Table


def variant_rows(
    records: Iterable[Record], columns: dict[str, int], table: Table
) -> Iterator[Record]:
    if not {"product_id", "product"} <= columns.keys():
        yield from records
        return
    id_at, name_at = columns["product_id"], columns["product"]
    others = [at for field, at in columns.items() if field not in ("product_id", "store")]
    product = name = ""
    for line, cells in records:
        if isinstance(cells, Malformed):
            pass
        elif clean(cells[name_at]) or not product or clean(cells[id_at]) != product:
            product, name = clean(cells[id_at]), cells[name_at]
        elif any(clean(cells[at]) for at in others):
            cells[name_at] = name
        else:
            table.skipped["blank"] += 1
            continue
        yield line, cells
