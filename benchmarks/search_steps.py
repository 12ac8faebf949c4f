"""The steps of `benchmarks.search`. Each is a process, so that its memory is measured alone."""

import json
import os
import random
import statistics
import sys
import time
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
django.setup()
# ruff: noqa: E402

from django.apps import apps
from django.contrib import admin
from django.db import connection, transaction
from django.utils import timezone

from orders.imports.models import Kind
from orders.imports.reading.conventions import Options
from orders.imports.services import import_now
from orders.sales.consent import NO_CONSENT
from orders.sales.models import Customer, Order
from orders.sales.search import Search
from orders.sales.search_index import CUSTOMER_INDEX, ORDER_INDEX, SearchIndex, fill_indexes
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.models import Store, Tenant
from tenants.base.scope import all_tenants, tenant_scope
from tenants.database.bulk import batches, insert_rows, reserve_ids

# The oldest customer is Mira Okafor. Others share her first name, her street and her area code.
QUERIES = ("Mira", "Okafor", "mira oka", "mira@", "1001", "ab-1", "(617) 555-0123", "12 elm", "m")
_MIRA = ("AB-1", "mira@example.com", "+16175550123", "Mira Okafor", "12 Elm Street", "Boston", "0")
_SYLLABLES = "an be ca do el fi ga ho is ju ka lo ma ni or pe ra su ti vo".split()
_SHOWN = 11


def store(count: str) -> None:
    """Each customer has one order. Neither has search terms yet, as before an upgrade."""
    chance, now = random.Random(1), timezone.now()

    def words(syllables: int, count: int) -> list[str]:
        return ["".join(chance.choices(_SYLLABLES, k=syllables)).title() for _ in range(count)]

    firsts, lasts, places = ["Mira", *words(3, 499)], words(4, 50_000), ["Elm", *words(3, 499)]

    def details(n: int) -> tuple[str, ...]:
        first, last = chance.choice(firsts), chance.choice(lasts)
        email = f"{first}.{last}{n % 100}@example.com".lower()
        phone = f"+1{chance.randrange(600, 650)}{chance.randrange(6_000_000, 10_000_000)}"
        street = f"{n % 300 + 1} {chance.choice(places)} Street"
        postcode = str(chance.randrange(20_000, 99_999))
        return (
            str(7 * 10**12 + n),
            email,
            phone,
            f"{first} {last}",
            street,
            chance.choice(places),
            postcode,
        )

    shared: dict[str, Any] = {"store_id": Store.objects.get().pk, "import_id": uuid.uuid4()}
    blank = dict.fromkeys(("address2", "region", "country"), "") | NO_CONSENT
    sale = dict.fromkeys(("refunded_minor", "shipping_minor", "discount_minor", "tax_minor"), 0)
    sale |= {"placed_at": now, "placed_on": now.date(), "changed_at": now, "discount_code": ""}
    sale |= {"status": "paid", "currency": "USD", "total_minor": 500}
    sale |= {"is_credit_note": False, "is_purchase": True}
    fields = [name for name in CUSTOMER_INDEX.fields if name not in blank]
    for some in batches(range(int(count)), 50_000):
        with transaction.atomic():
            ids = dict(zip(some, reserve_ids(Customer, len(some)), strict=True))
            rows = [(pk, *(details(n) if n else _MIRA)) for n, pk in ids.items()]
            insert_rows(Customer, ("id", *fields), rows, **shared, **blank)
            rows = [(f"#{1001 + n}", pk) for n, pk in ids.items()]
            insert_rows(Order, ("number", "customer_id"), rows, **shared, **sale)


def index() -> None:
    print(json.dumps({"seconds": _seconds(transaction.atomic(partial(fill_indexes, apps)))}))
    if connection.vendor == "postgresql":
        with all_tenants(), connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def load(path: str, terms: str) -> None:
    if terms == "without":
        SearchIndex.add = SearchIndex.refresh = lambda *_: None
    options = {"kind": Kind.ORDERS, "store": None, "options": Options()}
    seconds = _seconds(partial(import_now, actor=COMMAND_LINE, path=Path(path), **options))
    print(json.dumps({"seconds": seconds, "orders": Order.objects.count()}))


def measure() -> None:
    """Both find the first customers and orders, in the tenant's scope and under its policies."""
    timings = {}
    for query in QUERIES:
        ours = statistics.median(_seconds(partial(_ours, query)) for _ in range(5))
        timings[query] = ours, _seconds(partial(_djangos, query))
    print(json.dumps(timings))


def _ours(query: str) -> None:
    search = Search(query)
    customers, orders = (search.best(m.objects.all(), _SHOWN) for m in (Customer, Order))
    if not (customers and orders):
        sys.exit(f"{query} did not find both a customer and an order.")


def _djangos(query: str) -> None:
    for each in (CUSTOMER_INDEX, ORDER_INDEX):
        listing = admin.ModelAdmin(each.records, admin.site)
        listing.search_fields = list(each.fields)
        found, _ = listing.get_search_results(None, each.records.objects.order_by("-pk"), query)
        list(found.values_list("pk")[:_SHOWN])


def _seconds(work: Callable[[], object]) -> float:
    before = _processor_seconds()
    work()
    return _processor_seconds() - before


def _processor_seconds() -> float:
    """Of this process, its finished children, and its PostgreSQL backend on this Linux machine."""
    times = os.times()
    seconds = time.process_time() + times.children_user + times.children_system
    if connection.vendor == "postgresql":
        stats = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat").read_text()
        seconds += int(stats.split()[0]) / 1e9
    return seconds


if __name__ == "__main__":
    step, *arguments = sys.argv[1:]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:  # The time of a parallel worker would not be counted.
            cursor.execute("SET max_parallel_workers_per_gather = 0")
    with tenant_scope(Tenant.objects.get().pk):
        {"store": store, "index": index, "load": load, "measure": measure}[step](*arguments)
