"""Reads products with their variations, and the prices that tell a sale item."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import cached_property

from orders.connectors.source import Page, Record, Row
from orders.connectors.woocommerce.client import MOST_PER_PAGE, Client, Resource
from orders.connectors.woocommerce.paging import Pager
from orders.connectors.woocommerce.values import modified_at, plain
from tenants.database.bulk import batches

_FIELDS = "id,sku,price,manage_stock,stock_quantity,stock_status"
_PRICES = "id,type,on_sale,regular_price"
# Each variable product costs a request of its own.
_PAGE_SIZE = 50


class Products:
    """Products rather than variations, because saving a variation also dates its product."""

    def __init__(self, client: Client) -> None:
        self._client, self._pager = client, Pager(client, "products", _PAGE_SIZE)

    def page(self, since: datetime | None, cursor: str | None) -> Page:
        fields = f"{_FIELDS},name,type,categories,date_modified_gmt"
        found = self._pager.read(cursor, since, _fields=fields)
        records = [Record(str(p["id"]), modified_at(p), self._rows(p)) for p in found.items]
        return Page(records, found.next_cursor)

    def _rows(self, product: Resource) -> list[Row]:
        """Anything without a SKU is left out: nothing could name it."""
        variations = _variations(self._client, product, f"{_FIELDS},attributes")
        # A variation with no SKU of its own shows its product's, and is sold under that.
        sold = [each for each in variations if each["sku"] != product["sku"]]
        if not variations or len(sold) < len(variations):
            sold.append(product)
        return [
            {
                "sku": each["sku"],
                "product_id": product["id"],
                "product": plain(product["name"]),
                "variant": " / ".join(plain(a["option"]) for a in each.get("attributes", ())),
                "category": " | ".join(map(self._path_of, product["categories"])),
                "price": each["price"],
                "stock": _stock(each),
            }
            for each in sold
            if each["sku"].strip()
        ]

    def _path_of(self, category: Resource) -> str:
        """As the shop's own export writes it: `Clothing > Hoodies`."""
        path = {category["id"]: category["name"]}
        above = self._categories.get(category["id"], {}).get("parent")
        while above in self._categories and above not in path:
            path[above] = self._categories[above]["name"]
            above = self._categories[above]["parent"]
        return " > ".join(map(plain, reversed(path.values())))

    @cached_property
    def _categories(self) -> dict[int, Resource]:
        listed = self._client.get_all(
            "products/categories", orderby="id", order="asc", _fields="id,name,parent"
        )
        return {category["id"]: category for category in listed}


def _stock(product: Resource) -> int | None:
    if product["manage_stock"] and product["stock_quantity"] is not None:
        return int(product["stock_quantity"])
    return 0 if product["stock_status"] == "outofstock" else None


def _variations(client: Client, product: Resource, fields: str) -> list[Resource]:
    if not product["type"].startswith("variable"):
        return []
    path = f"products/{product['id']}/variations"
    return list(client.get_all(path, orderby="id", order="asc", _fields=fields))


class SalePrices:
    """An order does not say what was on sale, so its lines are compared with today's sales."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._asked: set[int] = {0}  # A deleted product's line has the id 0.
        self._regular: dict[int, Decimal] = {}  # by the id of a product or variation on sale

    def read_for(self, items: Sequence[Resource]) -> None:
        wanted = {item["product_id"] for item in items} - self._asked
        for ids in batches(sorted(wanted), MOST_PER_PAGE):
            products = self._client.get("products", include=ids, per_page=len(ids), _fields=_PRICES)
            for product in (each for each in products if each["on_sale"]):
                for each in _variations(self._client, product, _PRICES) or [product]:
                    if each["on_sale"] and each["regular_price"]:
                        self._regular[each["id"]] = Decimal(each["regular_price"])
        self._asked |= wanted

    def was_reduced(self, item: Resource, prices_include_tax: bool) -> bool:
        regular = self._regular.get(item["variation_id"] or item["product_id"])
        if regular is None:
            return False
        listed = Decimal(item["subtotal"]) + prices_include_tax * Decimal(item["subtotal_tax"])
        # Taking the tax out of a price and adding it again can lose a little.
        return listed < regular * Decimal(str(item["quantity"])) * Decimal("0.995")
