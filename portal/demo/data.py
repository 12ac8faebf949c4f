"""Invents believable shops. The same seed always gives the same people and the same history."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

_FIRST_NAMES = (
    "Ada Amara Anders Beatriz Callum Chen Dario Elif Farah Gwen Hana Idris Ines Jonas Kavya Leila "
    "Mateo Mira Nadia Noor Oskar Priya Quinn Rosa Samir Tariq Uma Viktor Wren Yuki Zara Zoltan"
).split()
_LAST_NAMES = (
    "Abara Aldana Bianchi Brandt Carvalho Dunne Eze Fischer Garcia Haddad Ibsen Jansen Kowalski "
    "Lindqvist Marchand Novak Okafor Petrak Quiroga Raman Sorvik Tanaka Urban Varga Whitlock Young"
).split()
HISTORY_DAYS = 400
# Histories are invented this far ahead, so that the demo of a later day carries on from today's.
_FUTURE_DAYS = 1000

ORDER_HEADER = ("order_id", "store", "customer_id", "email", "name", "placed_at", "total", "status")
ITEM_HEADER = (*ORDER_HEADER[:6], "unit_price", "status", "product", "quantity")
CUSTOMER_HEADER = ("store", "customer_id", "name", "email", "consent", "consent_at")


@dataclass(frozen=True)
class Shop:
    slug: str
    name: str
    currency: str
    timezone: str
    stores: dict[str, str]
    new_customers_a_day: float
    offer_budget: str
    products: dict[str, int]  # Each is sold at up to this price.


SHOPS = (
    Shop(
        slug="demo-northfold",
        name="Northfold Outfitters",
        currency="USD",
        timezone="America/New_York",
        stores={"web": "Northfold online", "market": "Market Street"},
        new_customers_a_day=3.5,
        offer_budget="3000",
        products={
            "Wool socks": 25,
            "Beanie": 35,
            "Flannel shirt": 50,
            "Daypack": 70,
            "Fleece": 100,
        },
    ),
    Shop(
        slug="demo-harbour",
        name="Harbour Lane Tea",
        currency="GBP",
        timezone="Europe/London",
        stores={"web": "Harbour Lane online"},
        new_customers_a_day=1.5,
        offer_budget="1000",
        products={
            "Breakfast tea": 25,
            "Sencha": 35,
            "Tasting box": 50,
            "Teapot": 70,
            "Hamper": 100,
        },
    ),
)


@dataclass(frozen=True)
class History:
    customers: list[list[str]]
    orders: list[list[str]]


def invent(shop: Shop, first_run: date, today: date) -> History:
    chance = random.Random(f"counterfoil {shop.slug}")
    start = first_run - timedelta(HISTORY_DAYS)
    customers, orders = [], []
    for number in range(int((HISTORY_DAYS + _FUTURE_DAYS) * shop.new_customers_a_day)):
        joined = start + timedelta(int(number / shop.new_customers_a_day))
        name = f"{chance.choice(_FIRST_NAMES)} {chance.choice(_LAST_NAMES)}"
        email = f"{name.lower().replace(' ', '.')}{number}@example.test"
        (store,) = chance.choices(list(shop.stores), [3, 1][: len(shop.stores)])
        (consent,) = chance.choices(["yes", "no", ""], [70, 12, 18])
        person = [store, f"C{10001 + number}"]
        if joined <= today:
            customers.append([*person, name, email, consent, str(joined) if consent else ""])
        for day in _purchase_days(chance, joined):
            placed_at = f"{day} {chance.randint(7, 22):02}:{chance.randint(0, 59):02}"
            total = f"{round(chance.lognormvariate(3.8, 0.5) * 2) / 2 + 4:.2f}"
            (status,) = chance.choices(["paid", "refunded", "cancelled"], [95, 3, 2])
            if day <= today:
                orders.append([*person, email, name, placed_at, total, status])
    orders.sort(key=lambda order: order[4])
    return History(customers, [[str(1001 + n), *order] for n, order in enumerate(orders)])


def with_items(shop: Shop, orders: list[list[str]]) -> list[list[str]]:
    """Makes each order one line, of the cheapest product that could cost its total."""
    dearest = max(shop.products.values())
    lines = []
    for order in orders:
        price = min(float(order[6]), dearest)
        product = next(name for name, limit in shop.products.items() if price <= limit)
        lines.append([*order, product, "1"])
    return lines


def with_flaws(orders: list[list[str]]) -> list[list[str]]:
    """Spoils a few rows as real exports are spoiled, so that the quarantine has work in it."""
    flawed = [list(order) for order in orders]
    flawed[-40][5] = f"{flawed[-40][5][:8]}32"
    flawed[-75][6] = "n/a"
    flawed[-110][5] = f"2062{flawed[-110][5][4:]}"
    for position in (-20, -21, -22):
        flawed[position][7] = "collected"
    return flawed


def _purchase_days(chance: random.Random, joined: date) -> Iterator[date]:
    day, loyalty = joined, chance.betavariate(2.5, 2)
    yield day
    while chance.random() < loyalty:
        day += timedelta(1 + int(chance.gammavariate(1.6, 28)))
        yield day
