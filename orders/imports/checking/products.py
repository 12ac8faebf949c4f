"""Checks a batch of product rows. Of two rows with one SKU, the first counts."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from orders.files.cells import BadCell, squash
from orders.files.records import Record
from orders.imports.checking.base import Batch, Checker
from orders.imports.reading.mapping import CATEGORY_FIELDS
from orders.imports.reading.rows import Values, check_symbol, exact_minor, joined_categories
from orders.imports.staging import Groups, natural
from tenants.accounts.models import Store

REPEATED_SKU = BadCell(
    "conflicting_duplicate", "This SKU is on an earlier row, with other content."
)

_TEXTS = {"product_id": "external_id", "product": "name"}
_NO_VARIANT = "Default Title"  # Shopify gives this name to a product's only variant.


class IncomingProduct(NamedTuple):
    row: int
    sku: str
    fields: dict[str, Any]  # It has only the fields that the row settles.


class ProductChecker(Checker):
    def keys_of(self, records: Sequence[Record]) -> Iterable[str]:
        return [natural(self.reader.raw_id(cells, "sku")) for _, cells in records]

    def check(self, groups: Groups) -> Batch:
        batch, rows = Batch(self.reader, groups), self.reader.parse(groups.records)
        firsts: dict[tuple[int, str], IncomingProduct] = {}
        unless_filled = {"category": ""} if self._has_all_categories() else {}
        for at in range(rows.size):
            try:
                values = rows.row(at)
                store = self.reader.stores.named(values.get("store"))
                fields = unless_filled | _fields(values, store)
            except BadCell as bad:
                batch.reject([at], bad)
                continue
            product = IncomingProduct(at, values["sku"], fields)
            first = firsts.setdefault((store.pk, product.sku), product)
            if first is product:
                batch.by_store[store.pk].append(product)
            elif first.fields == fields:
                batch.tally.duplicates += 1
            else:
                batch.reject([at], REPEATED_SKU)
        return batch

    def _has_all_categories(self) -> bool:
        """In WooCommerce's export, a blank may be a variation whose parent is in another file."""
        return "category" in self.plan.columns and "parent" not in map(squash, self.plan.header)


def _fields(values: Values, store: Store) -> dict[str, Any]:
    if "sku" not in values:
        raise BadCell("missing_sku", "The SKU is blank.")
    fields = {own: values[name] for name, own in _TEXTS.items() if name in values}
    if options := [values[name] for name in ("variant", "variant2", "variant3") if name in values]:
        fields["variant"] = " / ".join(options).removeprefix(_NO_VARIANT)
    if category := joined_categories(*map(values.get, CATEGORY_FIELDS)):
        fields["category"] = category
    if (price := values.get("price")) is not None:
        for meanings in values.get("symbols", ()):
            check_symbol(meanings, store.currency)
        if price < 0:
            raise BadCell("negative_amount", "A price cannot be negative.")
        fields["price_minor"] = exact_minor(price, store.currency)
    if (stock := values.get("stock")) is not None:
        if abs(stock) > 10**12 or stock % 1:
            raise BadCell("invalid_amount", f"{stock} is not a whole number of pieces.")
        fields["stock"] = int(stock)
    return fields
