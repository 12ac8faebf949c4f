from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from orders.files.cells import BadCell
from orders.files.records import Record
from orders.imports.loading.base import Batch, Loader, Tally
from orders.imports.reading.rows import Values, check_symbol, exact_minor
from orders.imports.reading.spool import natural
from orders.returns.queries import still_to_send
from orders.sales.models import Product, ProductChange
from tenants.accounts.models import Store
from tenants.database.bulk import any_of, insert_rows, update_rows

_BLANK: dict[str, Any] = {
    "external_id": "",
    "name": "",
    "variant": "",
    "price_minor": None,
    "stock": None,
}
_TEXTS = {"product_id": "external_id", "product": "name"}
_NO_VARIANT = "Default Title"  # as Shopify calls a product's only variant


@dataclass(frozen=True)
class IncomingProduct:
    record: Record
    store: Store
    sku: str
    fields: dict[str, Any]  # only those that the row fills


class ProductLoader(Loader):
    def key_of(self, cells: list[str]) -> str:
        return natural(self.reader.raw_id(cells, "sku"))

    def read_group(
        self, key: str, records: list[Record], tally: Tally
    ) -> Iterator[IncomingProduct]:
        first_in: dict[Store, IncomingProduct] = {}
        for record in records:
            try:
                product = self._product(record, self.reader.values(record[1]))
                first = first_in.setdefault(product.store, product)
                if first.fields != product.fields:
                    raise _conflict()
                tally.duplicates += first is not product
            except BadCell as bad:
                self.reject(tally, [record], bad)
        yield from first_in.values()

    def load_store(
        self, store: Store, items: Sequence[IncomingProduct], batch: Batch, *, write: bool
    ) -> None:
        tally = batch.tally
        found = Product.objects.filter(any_of("sku", [item.sku for item in items]), store=store)
        stored = {product.sku: product for product in found}
        created, updated, changes = [], [], []
        owed = still_to_send(store)
        for item in items:
            old, fields = stored.get(item.sku), item.fields
            if "stock" in fields and item.sku in owed:
                fields = {**fields, "stock": fields["stock"] - owed[item.sku]}
            if old is None:
                created.append((item.sku, *{**_BLANK, **fields}.values()))
                continue
            known = {name: getattr(old, name) for name in _BLANK}
            after = {name: value for name, value in fields.items() if value != known[name]}
            if not after:
                tally.duplicates += 1
            elif old.import_id == self.import_id:
                self.reject(tally, [item.record], _conflict())
            else:
                updated.append((old.pk, *{**known, **after}.values()))
                changes.append((old.pk, {name: known[name] for name in after}, after))
        tally.accepted += len(created)
        tally.updated += len(updated)
        if write:
            batch.before_writing()
            shared = {"store_id": store.pk, "import_id": self.import_id}
            insert_rows(Product, ("sku", *_BLANK), created, **shared)
            update_rows(Product, tuple(_BLANK), updated)
            insert_rows(ProductChange, ("product_id", "before", "after"), changes, **shared)

    def _product(self, record: Record, values: Values) -> IncomingProduct:
        store = self.reader.stores.named(values.get("store"))
        if "sku" not in values:
            raise BadCell("missing_sku", "The SKU is blank.")
        fields = {own: values[name] for name, own in _TEXTS.items() if name in values}
        if options := [values[n] for n in ("variant", "variant2", "variant3") if n in values]:
            fields["variant"] = " / ".join(options).removeprefix(_NO_VARIANT)
        if price := values.get("price"):
            check_symbol(price, store.currency)
            if price.value < 0:
                raise BadCell("negative_amount", "A price cannot be negative.")
            fields["price_minor"] = exact_minor(price, store.currency)
        if stock := values.get("stock"):
            if abs(stock.value) > 10**12 or stock.value % 1:
                raise BadCell("invalid_amount", f"{stock.value} is not a whole number of pieces.")
            fields["stock"] = int(stock.value)
        return IncomingProduct(record, store, values["sku"], fields)


def _conflict() -> BadCell:
    return BadCell("conflicting_duplicate", "This SKU is on an earlier row, with other content.")
