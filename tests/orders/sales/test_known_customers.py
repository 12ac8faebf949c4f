import pytest

from orders.models import Customer
from orders.sales import known_customers
from orders.sales.known_customers import KnownCustomers
from tests.orders.imports.helpers import table

PEOPLE = [f"c{number:02}" for number in range(12)]


@pytest.fixture
def ask(shop, monkeypatch):
    """Asks a memory that has met two more customers than it holds. Only `c11` has no city."""
    monkeypatch.setattr(known_customers, "MAX_REMEMBERED", 10)
    rows = [*(f"{person},Lyon" for person in PEOPLE[:-1]), "c11,"]
    shop.load(table("customer_id,city", *rows), "customers")
    known, store_id = KnownCustomers(["city"]), shop.store().pk

    def ask(people, city=""):
        details = {"external_id": people, "city": [city] * len(people)}
        return known.settled_in_columns(store_id, details)

    ask(PEOPLE)
    return ask


def ids_of(people):
    return [Customer.objects.get(external_id=person).pk for person in people]


def test_a_full_memory_looks_up_only_its_oldest_customers_again(ask, monkeypatch):
    sought, find_rows = set(), known_customers.find_rows

    def watched(model, fields, key, values, **options):
        sought.update(values)
        return find_rows(model, fields, key, values, **options)

    monkeypatch.setattr(known_customers, "find_rows", watched)
    assert ask(PEOPLE) == ids_of(PEOPLE)
    assert sought == set(PEOPLE[:4])


def test_a_forgotten_customers_blanks_take_no_room():
    known = known_customers._Remembered([])
    known.ids = {"old": 1, "new": 2}
    known.blanks = {"old": ("city",), "new": ("city",)}
    assert known.newest(0.5).blanks == {"new": ("city",)}


def test_a_full_memory_still_knows_whose_blanks_a_row_would_fill(ask):
    assert ask(["c00", "c10", "c11"], city="Nice") == [*ids_of(["c00", "c10"]), None]
