"""Short ways to write a file and to read back what it became."""

import tempfile
from pathlib import Path

from orders.imports import services
from orders.imports.reading.conventions import Options
from orders.models import (
    Customer,
    Freshness,
    Order,
    OrderLine,
    OrderVersion,
    Product,
    PurchaseSummary,
)
from tenants.accounts.actors import COMMAND_LINE


def table(*rows):
    return "\n".join(rows) + "\n"


def load_with_rival(shop, text, rival, after_batch=1):
    """Imports orders into store A, and calls `rival` once, between two batches."""
    batches = []

    def between(source):
        batches.append(source.rows)
        if len(batches) == after_batch:
            rival()

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file.csv")
        path.write_text(text)
        source = services.import_now(
            actor=COMMAND_LINE,
            kind="orders",
            path=path,
            store=shop.store(),
            options=Options(decimal_mark="."),
            progress=between,
        )
    assert len(batches) > after_batch
    return source


def outcome(source):
    """The counts that are not zero, with quarantined rows under their reasons."""
    counts = {name: getattr(source, name) for name in ("accepted", "updated", "duplicates")}
    return {name: count for name, count in {**counts, **source.reasons}.items() if count}


def order(number, store="A"):
    return Order.objects.get(number=number, store__code=store)


def totals():
    return dict(Order.objects.values_list("number", "total_minor"))


def lines(number):
    found = OrderLine.objects.filter(order=order(number)).order_by("number")
    return list(found.values_list("number", "sku", "quantity"))


def consents(store="A"):
    return {c.ref: c.consent for c in Customer.objects.filter(store__code=store).order_by("pk")}


def shop_facts():
    """What is true of the shop, without the ids and clocks that differ from run to run."""
    who = {c.pk: (c.store_id, c.ref) for c in Customer.objects.all()}
    which = {pk: key for pk, *key in Order.objects.values_list("pk", "store_id", "number")}

    def rows(model, **renamed):
        found = []
        for row in model.objects.values():
            row |= {name: names.get(row[name], row[name]) for name, names in renamed.items()}
            left_out = ("id", "import_id", "replaced_at", "content", "consent_at", "created_at")
            left_out += ("revision", "changed_at")
            found.append({name: value for name, value in row.items() if name not in left_out})
        return sorted(found, key=repr)

    return {
        "customers": rows(Customer),
        "orders": rows(Order, customer_id=who),
        "lines": rows(OrderLine, order_id=which),
        "versions": rows(OrderVersion, order_id=which),
        "summaries": rows(PurchaseSummary, customer_id=who),
        "freshness": rows(Freshness),
        "products": rows(Product),
    }
