import re
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import uuid4

import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext

from orders.models import Order, OrderLine, Product, ProductChange
from tenants.database.bulk import (
    any_of,
    find_rows,
    insert_rows,
    reserve_ids,
    update_rows,
)
from tenants.database.statistics import refresh_statistics
from tests.support.shop import Shop

AWKWARD = ['a"b', "a\\b", "a,b", "{a}", "NULL", " a ", "a\tb\nc", "100%s", "a'b", "é😀", "", "?"]


def add_products(shop, skus, store="A"):
    rows = [(sku, "", "", "", stock) for stock, sku in enumerate(skus)]
    fields = ("sku", "external_id", "name", "variant", "stock")
    with shop.scope():
        insert_rows(Product, fields, rows, store_id=shop.store(store).pk)


def skus_found(shop, skus):
    rows = find_rows(Product, ["sku"], "sku", skus, store_id=shop.store().pk)
    return sorted(sku for (sku,) in rows)


def test_any_text_is_stored_and_found_unchanged(shop):
    add_products(shop, [*AWKWARD, "a", "b"])
    assert skus_found(shop, AWKWARD * 2) == sorted(AWKWARD)
    found = Product.objects.filter(any_of("sku", AWKWARD)).values_list("sku", flat=True)
    assert sorted(found) == sorted(AWKWARD)
    assert not Product.objects.filter(any_of("sku", [])).exists()


def test_more_rows_than_one_statement_holds_are_stored_in_order(shop):
    add_products(shop, map(str, range(1201)))
    stored = Product.objects.order_by("pk").values_list("sku", "stock")
    assert list(stored) == [(str(n), n) for n in range(1201)]


def test_values_come_back_as_the_orm_gives_them(shop):
    shop.load("order_id,placed_at,quantity,unit_price\n1,2026-07-01,1.25,4.00\n")
    order, store = Order.objects.get(), shop.store().pk
    moment = datetime(2026, 7, 1, 1, 2, 3, 4000, timezone(timedelta(hours=2)))
    fields = ("shipped_at", "delivered_at", "placed_on", "is_purchase", "import_id")
    values = (moment, None, date(2026, 6, 30), False, uuid4())
    update_rows(Order, fields, [(order.pk, *values)])
    assert Order.objects.values_list(*fields).get(shipped_at=moment.astimezone(UTC)) == values
    assert find_rows(Order, fields, "id", [order.pk], store_id=store) == [values]
    quantities = find_rows(OrderLine, ["quantity"], "order_id", [order.pk], store_id=store)
    assert quantities == [(Decimal("1.25"),)]


def test_a_column_that_starts_and_ends_alike_keeps_what_lies_between(shop):
    add_products(shop, ["a"])
    pk, ids = Product.objects.get().pk, reserve_ids(ProductChange, 3)
    rows = [(id_, pk, {"n": n}, "same") for id_, n in zip(ids, [1, True, 1], strict=True)]
    shared = {"store_id": shop.store().pk, "import_id": uuid4()}
    insert_rows(ProductChange, ("id", "product_id", "before", "after"), rows, **shared)
    stored = ProductChange.objects.order_by("pk").values_list("id", "product", "before", "after")
    assert repr(list(stored)) == repr(rows)

    rows = [(sku, name, "", "") for sku, name in zip("xyz", ["Tee", "Cap", "Tee"], strict=True)]
    insert_rows(Product, ("sku", "name", "external_id", "variant"), rows, **shared)
    assert Product.objects.get(sku="y").name == "Cap"


def test_the_last_update_of_a_row_wins(shop):
    add_products(shop, ["a"])
    pk = Product.objects.get().pk
    update_rows(Product, ["stock"], [(pk, 5), (pk, 7)])
    assert Product.objects.get().stock == 7


def test_rows_of_another_tenant_or_store_are_neither_found_nor_changed(shop):
    other = Shop.create()
    add_products(other, ["theirs"])
    add_products(shop, ["in B"], store="B")
    with other.scope():
        pk = Product.objects.get().pk
    update_rows(Product, ["stock"], [(pk, 99)])
    assert skus_found(shop, ["theirs", "in B"]) == skus_found(other, ["theirs"]) == []
    with other.scope():
        assert Product.objects.get().stock == 0


def test_a_refused_insert_leaves_nothing_behind(shop):
    with pytest.raises(IntegrityError), transaction.atomic():
        add_products(shop, ["a", "b", "a"])
    add_products(shop, ["c"])
    assert skus_found(shop, "abc") == ["c"]


def test_a_store_that_the_statistics_have_not_seen_is_searched_by_its_whole_key(shop):
    other = Shop.create()
    add_products(other, map(str, range(3000)))
    refresh_statistics(Product)
    add_products(shop, map(str, range(500)))
    with CaptureQueriesContext(connection) as queries:
        assert len(skus_found(shop, map(str, range(400, 900)))) == 100
    explain = "EXPLAIN" if connection.vendor == "postgresql" else "EXPLAIN QUERY PLAN"
    with connection.cursor() as cursor:
        cursor.execute(f"{explain} {queries[-1]['sql']}")
        probes = [row[-1] for row in cursor.fetchall() if re.search("Index Cond|INDEX", row[-1])]
    assert any("store_id" in probe and "sku" in probe for probe in probes)


@pytest.mark.parametrize("count", [3, 450])
def test_moments_and_blanks_are_inserted_as_the_orm_would(shop, count):
    shop.load("order_id,placed_at,total\nfirst,2026-07-01,4.00\n")
    same = Order.objects.values().get()
    start = datetime(2026, 7, 1, 23, tzinfo=timezone(timedelta(hours=-5)))
    moments = [start + timedelta(hours=n, microseconds=n % 2) for n in range(count)]
    rows = [(str(n), at, at.date(), at if n % 3 else None) for n, at in enumerate(moments)]
    fields = ("number", "placed_at", "placed_on", "shipped_at")
    shared = {name: same[name] for name in same.keys() - {"id", "tenant_id", *fields}}
    insert_rows(Order, fields, rows, **shared)
    stored = Order.objects.filter(placed_at__in=moments).order_by("pk")
    assert list(stored.values_list(*fields)) == rows


def test_a_large_insert_that_fails_leaves_nothing_for_the_next(shop):
    with pytest.raises(IntegrityError), transaction.atomic():
        add_products(shop, [*map(str, range(450)), "7"])
    add_products(shop, [f"new-{n}" for n in range(450)])
    assert Product.objects.count() == 450
