"""Seeded order exports, in Shopify's shape and with one row an order. Buyers have no ids."""

import csv
import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

ORDERS_A_CUSTOMER = 3
_SHOPIFY_SAMPLE = Path(__file__).parent.parent / "fixtures/exports/shopify_orders.csv"
_SHOP_ZONE = ZoneInfo("America/Los_Angeles")
_START = datetime(2023, 1, 1, tzinfo=UTC)
_SPAN_SECONDS = 3 * 365 * 86_400
_STATUSES = ["paid"] * 93 + ["refunded"] * 3 + ["voided"] * 2 + ["pending"] * 2
_NAMES = "ada ben chloe dev elif finn grace hugo ines jon kira liam mei noor omar pia".split()
_DOMAINS = ("example.com", "example.org", "mail.example.net")
_PRODUCTS = 2000


class Item(NamedTuple):
    sku: str
    name: str
    quantity: int
    price_minor: int


class Sale(NamedTuple):
    number: int
    customer: int
    placed_at: datetime
    status: str
    items: Sequence[Item]
    subtotal_minor: int

    @property
    def email(self) -> str:
        at = self.customer
        return f"{_NAMES[at % len(_NAMES)]}.{at}@{_DOMAINS[at % len(_DOMAINS)]}"

    @property
    def shipping_minor(self) -> int:
        return 500 if self.subtotal_minor < 10_000 else 0

    @property
    def tax_minor(self) -> int:
        return self.subtotal_minor * 8 // 100

    @property
    def total_minor(self) -> int:
        return self.subtotal_minor + self.shipping_minor + self.tax_minor


class OrdersFile(NamedTuple):
    path: Path
    rows: int
    has_lines: bool
    orders: int
    customers: int
    total_minor: int


def sales(rows: int, *, has_lines: bool) -> Iterator[Sale]:
    """Orders that fill this many rows, as they were placed. Each has one to four lines, or none."""
    chance = random.Random(1)
    prices = [round(chance.lognormvariate(7.8, 0.7)) for _ in range(_PRODUCTS)]
    buyers = max(1, int(rows / (2.5 if has_lines else 1)) // ORDERS_A_CUSTOMER)
    number, done = 1001, 0
    while done < rows:
        count = min(chance.randint(1, 4), rows - done) if has_lines else 0
        items = [
            Item(f"SKU-{at:04}", f"Shirt {at} - M", chance.choice((1, 1, 1, 2, 3)), prices[at])
            for at in chance.sample(range(_PRODUCTS), count)
        ]
        subtotal = sum(item.quantity * item.price_minor for item in items)
        yield Sale(
            number,
            chance.randrange(buyers),
            _START + timedelta(seconds=done * _SPAN_SECONDS // rows),
            chance.choice(_STATUSES),
            items,
            subtotal or round(chance.lognormvariate(8.5, 0.8)),
        )
        number, done = number + 1, done + max(1, count)


def write_export(path: Path, rows: int, *, has_lines: bool = False) -> OrdersFile:
    if has_lines:
        header = _SHOPIFY_SAMPLE.read_text(encoding="utf-8-sig").splitlines()[0].split(",")
    else:
        header = ["order_id", "email", "placed_at", "total", "status"]
    orders, customers, total_minor = 0, set(), 0
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, header)
        writer.writeheader()
        for sale in sales(rows, has_lines=has_lines):
            writer.writerows(_shopify_rows(sale) if has_lines else [_one_row(sale)])
            orders, total_minor = orders + 1, total_minor + sale.total_minor
            customers.add(sale.customer)
    return OrdersFile(path, rows, has_lines, orders, len(customers), total_minor)


def _one_row(sale: Sale) -> dict[str, object]:
    return {
        "order_id": sale.number,
        "email": sale.email,
        "placed_at": sale.placed_at.isoformat(),
        "total": _money(sale.total_minor),
        "status": sale.status,
    }


def _shopify_rows(sale: Sale) -> Iterator[dict[str, object]]:
    """Shopify gives an order's own fields on its first line only."""
    created_at = _shop_time(sale.placed_at)
    name = f"{_NAMES[sale.customer % len(_NAMES)].title()} Number{sale.customer}"
    address = {"Name": name, "Street": f"{sale.customer % 900 + 1} Elm Street, Apt 2"}
    address |= {"Address1": f"{sale.customer % 900 + 1} Elm Street", "Address2": "Apt 2"}
    address |= {"City": "Boston", "Zip": f"'{2100 + sale.customer % 90:05}"}
    address |= {"Province": "MA", "Country": "US", "Phone": f"+1617{sale.customer:07}"}
    own: dict[str, object] = {
        "Financial Status": sale.status,
        "Paid at": created_at,
        "Fulfillment Status": "fulfilled",
        "Fulfilled at": _shop_time(sale.placed_at + timedelta(days=1)),
        "Accepts Marketing": "yes" if sale.customer % 2 else "no",
        "Currency": "USD",
        "Subtotal": _money(sale.subtotal_minor),
        "Shipping": _money(sale.shipping_minor),
        "Taxes": _money(sale.tax_minor),
        "Total": _money(sale.total_minor),
        "Discount Amount": "0.00",
        "Shipping Method": "Standard",
        "Payment Method": "Shopify Payments",
        "Refunded Amount": _money(sale.total_minor if sale.status == "refunded" else 0),
        "Id": 5_000_000_000 + sale.number,
        "Source": "web",
        **{f"{side} {part}": address[part] for side in ("Billing", "Shipping") for part in address},
    }
    for item in sale.items:
        yield {
            **own,
            "Name": f"#{sale.number}",
            "Email": sale.email,
            "Created at": created_at,
            "Lineitem quantity": item.quantity,
            "Lineitem name": item.name,
            "Lineitem price": _money(item.price_minor),
            "Lineitem sku": item.sku,
            "Lineitem requires shipping": "true",
            "Lineitem taxable": "true",
            "Lineitem fulfillment status": "fulfilled",
            "Lineitem discount": "0.00",
            "Vendor": "Northfold",
        }
        own = {}


def _shop_time(moment: datetime) -> str:
    return f"{moment.astimezone(_SHOP_ZONE):%Y-%m-%d %H:%M:%S %z}"


def _money(minor: int) -> str:
    return f"{minor // 100}.{minor % 100:02}"
