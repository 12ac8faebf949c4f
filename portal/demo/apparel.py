"""A small apparel shop for the support desk. Its dates count back from its first day."""

from collections.abc import Iterator
from datetime import date, timedelta

SLUG, NAME, STORE = "demo-apparel", "Cloudline Apparel", "web"
AUTO_APPROVE_UP_TO, OFFER_BUDGET = "50", "200"
EXAMPLE = (
    f"support --tenant {SLUG} --store {STORE} --customer C001"
    ' --message "Refund the Cloud Cotton Tee in O100"'
)

PRODUCT_HEADER = ("sku", "product_id", "product", "variant", "price", "stock")
ORDER_HEADER = (
    *("order_id", "customer_id", "name", "email", "placed_at", "shipped_at", "delivered_at"),
    *(
        "shipping",
        "sku",
        "product",
        "variant",
        "quantity",
        "unit_price",
        "line_discount",
        "on_sale",
    ),
)

_PRODUCTS = {"TEE": ("Cloud Cotton Tee", "25.00"), "HOOD": ("Fleece Hoodie", "60.00")}
_STOCK = {"TEE-S": 6, "TEE-M": 5, "TEE-L": 1, "TEE-XL": 0, "HOOD-M": 3, "HOOD-L": 4}
_SALE_PRICE = "36.00"
_CUSTOMERS = {"C001": "Mira Okafor", "C002": "Jonas Brandt", "C003": "Leila Varga"}
# Each row has the order, customer, days since it was placed, SKU, quantity, discount and sale flag.
_LINES = (
    ("O100", "C001", 15, "TEE-M", 1, "0", False),
    ("O100", "C001", 15, "HOOD-M", 1, "0", True),
    ("O130", "C001", 35, "TEE-M", 1, "4.00", False),
    ("O131", "C001", 36, "TEE-S", 1, "0", False),
    ("O200", "C002", 13, "TEE-L", 1, "0", False),
    ("O400", "C001", 0, "HOOD-M", 1, "0", False),
    ("O401", "C001", 3, "TEE-S", 1, "0", False),
    ("O500", "C001", 11, "TEE-M", 2, "5.01", False),
    ("O600", "C003", 9, "HOOD-L", 1, "0", True),
    ("O601", "C003", 12, "TEE-S", 1, "0", False),
)
_DAYS_TO_SHIP, _DAYS_TO_DELIVER = 1, 5


def product_rows() -> Iterator[list[str]]:
    for sku, stock in _STOCK.items():
        product_id, size = sku.split("-")
        name, price = _PRODUCTS[product_id]
        yield [sku, product_id, name, size, price, str(stock)]


def order_rows(today: date) -> Iterator[list[str]]:
    for number, customer, age, sku, quantity, discount, on_sale in _LINES:
        product_id, size = sku.split("-")
        name, price = _PRODUCTS[product_id]
        days = [
            str(today - timedelta(age - after)) if after <= age else ""
            for after in (0, _DAYS_TO_SHIP, _DAYS_TO_DELIVER)
        ]
        yield [
            *(number, customer, _CUSTOMERS[customer], f"{customer.lower()}@example.test", *days),
            *("5.00", sku, name, size, str(quantity), _SALE_PRICE if on_sale else price, discount),
            "yes" if on_sale else "no",
        ]
