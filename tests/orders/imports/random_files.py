"""Seeded files in which ids repeat, contacts overlap and about one row in eight is bad."""

from random import Random

from tests.orders.imports.helpers import table

STATUSES = ["paid"] * 5 + ["pending", "refunded", "cancelled"]


def _contact(random):
    """Any of one person's identifiers."""
    person = random.randrange(12)
    known = (f"c{person}", f"p{person % 10}@example.test", f"+155501001{person:02}")
    return ",".join(value if random.random() < 0.6 else "" for value in known)


def _spoiled(random, cell):
    return "wrong" if random.random() < 0.06 else cell


def _order(random, number):
    placed_at = _spoiled(random, f"2026-07-{number % 28 + 1:02}")
    consent = random.choice(["yes", "no", ""])
    return f"{placed_at},{_contact(random)},{random.choice(STATUSES)},{consent}"


def _total(random):
    return _spoiled(random, f"{random.randint(1, 3)}.50")


_ORDER = "placed_at,customer_id,email,phone,status,consent"


def orders(random, rows):
    numbers = [random.randrange(rows) for _ in range(rows)]
    return f"order_id,{_ORDER},total", [
        f"{n},{_order(random, n)},{_total(random)}" for n in numbers
    ]


def stamped_orders(random, rows):
    head, body = orders(random, rows)
    return f"{head},updated_at", [f"{row},2026-08-0{random.randint(1, 4)}" for row in body]


def orders_without_ids(random, rows):
    some = [f"{_order(random, n)},{_total(random)}" for n in range(rows)]
    return f"{_ORDER},total", random.choices(some, k=rows)


def order_lines(random, rows):
    own = [f"{n},{_order(random, n)}" for n in range(rows // 2)]
    return f"order_id,{_ORDER},sku,quantity,unit_price", [
        f"{order},S{random.randrange(4)},{random.choice([1, 1, 2, -1])},{_total(random)}"
        for order in random.choices(own, k=rows)
    ]


def customers(random, rows):
    return "customer_id,email,phone,consent,consent_at,city", [
        f"{_contact(random)},{random.choice(['yes', 'no', ''])},"
        f"{_spoiled(random, f'2026-0{random.randint(1, 9)}-01')},Lyon"
        for _ in range(rows)
    ]


def products(random, rows):
    return "sku,price,stock", [f"S{random.randrange(rows)},{_total(random)},1" for _ in range(rows)]


SHAPES = {
    orders: "orders",
    stamped_orders: "orders",
    orders_without_ids: "orders",
    order_lines: "orders",
    customers: "customers",
    products: "products",
}


def random_file(shape, seed, rows=40):
    """The text and its kind."""
    head, body = shape(Random(seed), rows)
    return table(head, *body), SHAPES[shape]
