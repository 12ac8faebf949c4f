"""A seeded export of one-row orders, and the same rows as they should end up."""

import random
from array import array
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

ORDERS_A_CUSTOMER = 5
_START = datetime(2023, 1, 1, tzinfo=UTC)
_SPAN_SECONDS = 3 * 365 * 86_400
_STATUSES = ["paid"] * 93 + ["refunded"] * 3 + ["cancelled"] * 2 + ["pending"] * 2
_NAMES = "ada ben chloe dev elif finn grace hugo ines jon kira liam mei noor omar pia".split()
_DOMAINS = ("example.com", "example.org", "mail.example.net")


class Sale(NamedTuple):
    number: int
    customer: int
    email: str
    placed_at: datetime
    total_minor: int
    status: str


class OrdersFile(NamedTuple):
    path: Path
    rows: int
    customers: int
    total_minor: int


def sales(rows: int) -> Iterator[Sale]:
    """In the order that they were placed. Every customer buys five times, at random moments."""
    chance = random.Random(1)
    buyers = array("I", range(rows // ORDERS_A_CUSTOMER)) * ORDERS_A_CUSTOMER
    chance.shuffle(buyers)
    for position, buyer in enumerate(buyers):
        yield Sale(
            100_001 + position,
            7_000_000 + buyer,
            f"{_NAMES[buyer % len(_NAMES)]}.{buyer}@{_DOMAINS[buyer % len(_DOMAINS)]}",
            _START + timedelta(seconds=position * _SPAN_SECONDS // rows),
            round(chance.lognormvariate(8.5, 0.8)),
            chance.choice(_STATUSES),
        )


def write_export(path: Path, rows: int) -> OrdersFile:
    total_minor = 0
    with path.open("w") as file:
        file.write("order_id,customer_id,email,placed_at,total,status\n")
        for number, customer, email, placed_at, minor, status in sales(rows):
            total = f"{minor // 100}.{minor % 100:02}"
            file.write(f"{number},{customer},{email},{placed_at.isoformat()},{total},{status}\n")
            total_minor += minor
    return OrdersFile(path, rows, rows // ORDERS_A_CUSTOMER, total_minor)
