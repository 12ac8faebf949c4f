"""Merges a batch of one store's products, and notes what changed so that it can be reverted."""

from typing import Any

from orders.imports.checking.base import Batch
from orders.imports.checking.products import REPEATED_SKU, IncomingProduct
from orders.imports.merging.base import Merger
from orders.returns.queries import still_to_send
from orders.sales.models import Product, ProductChange
from tenants.accounts.models import Store
from tenants.database.bulk import any_of, insert_rows, update_rows

_BLANK: dict[str, Any] = {
    "external_id": "",
    "name": "",
    "variant": "",
    "category": "",
    "price_minor": None,
    "stock": None,
}


class ProductMerger(Merger):
    def merge_store(self, store: Store, items: list[IncomingProduct], batch: Batch) -> None:
        found = Product.objects.filter(any_of("sku", [item.sku for item in items]), store=store)
        stored = {product.sku: product for product in found}
        created, updated, changes = [], [], []
        owed = still_to_send(store, self.imported_at)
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
                batch.tally.duplicates += 1
            elif old.import_id == self.import_id and not self.is_chosen:
                batch.reject([item.row], REPEATED_SKU)
            else:
                updated.append((old.pk, *{**known, **after}.values()))
                changes.append((old.pk, {name: known[name] for name in after}, after))
        batch.tally.accepted += len(created)
        batch.tally.updated += len(updated)
        if not self.dry_run:
            shared = {"store_id": store.pk, "import_id": self.import_id}
            insert_rows(Product, ("sku", *_BLANK), created, **shared)
            update_rows(Product, tuple(_BLANK), updated)
            insert_rows(ProductChange, ("product_id", "before", "after"), changes, **shared)
