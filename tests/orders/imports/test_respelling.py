"""However a file is spelled, the same orders are stored."""

import csv
import gzip
import io
import json
import random
from datetime import date, timedelta
from decimal import Decimal

import pytest

from orders.models import Order
from tests.orders.files.helpers import workbook, zipped

pytestmark = pytest.mark.slow

HEADERS = {
    "order_id": ["order_id", "Order ID", "ORDER NO.", "Invoice Number"],
    "customer_id": ["customer_id", "Customer ID", "CustomerID", "Client number"],
    "name": ["name", "Customer Name", "Full name"],
    "placed_at": ["placed_at", "Order Date", "date", "Created at"],
    "total": ["total", "Order Total", "Amount", "Total (USD)"],
    "status": ["status", "Financial Status", "Payment status"],
}
NAMES = ["Zoë Weiß", "Total Wine", "Page, Jimmy", 'Al "Red" Berg', "Bo; Li", "O’Hara"]
STATUSES = {"paid": ["paid", "Completed", "PAID"], "cancelled": ["Canceled", "void"]}
DATE_STYLES = [
    *(
        lambda day, pattern=pattern: day.strftime(pattern)
        for pattern in [
            *["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y"],
            *["%d-%b-%y", "%B %d, %Y", "%Y-%m-%dT12:00:00Z", "%m/%d/%Y 1:05 PM"],
        ]
    ),
    lambda day: str((day - date(1899, 12, 30)).days),
]
TO_EUROPEAN = str.maketrans(",.", ".,")
AMOUNT_STYLES = [
    lambda amount: f"{amount}",
    lambda amount: f"${amount:,}",
    lambda amount: f"{amount:,} USD",
    lambda amount: f"{amount:,}".translate(TO_EUROPEAN),
    lambda amount: f"{amount:,} $".replace(",", "\xa0").replace(".", ","),
]
ID_STYLES = ["{}", "{}.0", "'{}"]


def some_orders(rng):
    orders = []
    for number in range(rng.randint(3, 12)):
        person = rng.choice([None, *range(len(NAMES))])
        orders.append(
            {
                "order_id": 1001 + number,
                "customer_id": "" if person is None else f"00{person}",
                "name": "" if person is None else NAMES[person],
                # The first day decides the order of day and month.
                "placed_at": date(2024, 3, 28) + timedelta(number and rng.randint(0, 60)),
                "total": Decimal(rng.randint(0, 300_000)).scaleb(-2),
                "status": rng.choice(list(STATUSES)),
            }
        )
    return orders


def as_rows(rng, orders, *, has_types):
    fields = rng.sample(list(HEADERS), len(HEADERS))
    spell = dict.fromkeys(fields, lambda value: value)
    spell["status"] = lambda status: rng.choice(STATUSES[status])
    if not has_types:
        spell["order_id"] = rng.choice(ID_STYLES).format
        spell["placed_at"], spell["total"] = rng.choice(DATE_STYLES), rng.choice(AMOUNT_STYLES)
    header = [rng.choice(HEADERS[field]) for field in fields]
    rows = [[spell[field](order[field]) for field in fields] for order in orders]
    totals = {"order_id": "Total", "total": spell["total"](sum(o["total"] for o in orders))}
    return header, rows, [totals.get(field, "") for field in fields]


def as_report(rng, header, rows, totals):
    def sometimes(*lines):
        return list(lines) if rng.random() < 0.5 else []

    return [
        *sometimes(["Orders, spring 2024"], []),
        *sometimes(["Store", "A"], ["Date", "2024-06-01"]),
        header,
        rows[0],
        *sometimes([""] * len(header)),
        *sometimes(header),
        *rows[1:],
        *sometimes(totals),
        *sometimes([], ["Generated on 1 June 2024"]),
    ]


def delimited(rng, orders):
    text, separator = io.StringIO(), rng.choice(",;\t|")
    if rng.random() < 0.2:
        text.write(f"sep={separator}\n")
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows(as_report(rng, *as_rows(rng, orders, has_types=False)))
    return encoded(rng, text.getvalue())


def aligned(rng, orders):
    lines = as_report(rng, *as_rows(rng, orders, has_types=False))
    table = [line for line in lines if len(line) == len(HEADERS)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    pads = [rng.choice([str.ljust, str.rjust]) for _ in widths]
    return encoded(
        rng,
        "".join(
            "  ".join(
                pad(cell, width) for cell, pad, width in zip(line, pads, widths, strict=False)
            )
            + "\n"
            for line in lines
        ),
    )


def json_lines(rng, orders):
    header, rows, _ = as_rows(rng, orders, has_types=rng.random() < 0.5)
    objects = [{k: v for k, v in zip(header, row, strict=True) if v != ""} for row in rows]
    return encoded(rng, "".join(json.dumps(item, default=str) + "\n" for item in objects))


def xlsx(rng, orders):
    rows = as_report(rng, *as_rows(rng, orders, has_types=rng.random() < 0.7))
    corner = rng.randint(0, 3), rng.randint(0, 3)
    return workbook({"Orders": rows}, corner=corner, date_1904=rng.random() < 0.5)


def encoded(rng, text):
    text = text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def packed(rng, content):
    return rng.choice([content, gzip.compress(content), zipped({"orders.csv": content})])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("write", [delimited, aligned, json_lines, xlsx])
def test_respelling_a_file_does_not_change_what_is_stored(shop, write, seed):
    rng = random.Random(f"{write.__name__} {seed}")
    orders = some_orders(rng)

    report = shop.load(packed(rng, write(rng, orders)))

    assert (report.rows, report.accepted) == (len(orders), len(orders))
    assert [
        {
            "order_id": int(order.number),
            "customer_id": order.customer.ref if order.customer else "",
            "name": order.customer.name if order.customer else "",
            "placed_at": order.placed_on,
            "total": Decimal(order.total_minor).scaleb(-2),
            "status": order.status,
        }
        for order in Order.objects.select_related("customer").order_by("number")
    ] == orders
