"""The second wall: SQL that goes round the ORM."""

import uuid

import pytest
from django.db import DatabaseError, IntegrityError, connection, transaction

from orders.models import Segment
from tenants.base.scope import all_tenants
from tests.support.races import race
from tests.support.scope import no_scope
from tests.support.shop import Shop
from tests.tenants.accounts.test_scope import TENANT_MODELS

pytestmark = pytest.mark.skipif(
    connection.vendor != "postgresql", reason="Row-level security needs PostgreSQL."
)


def sql(statement, *params):
    with connection.cursor() as cursor:
        cursor.execute(statement, params or None)
        return [row[0] for row in cursor.fetchall()] if cursor.description else cursor.rowcount


def codes():
    return sql("SELECT code FROM tenants_store ORDER BY code")


def test_every_tenant_table_has_forced_row_security(db):
    forced = sql("SELECT relname FROM pg_class WHERE relrowsecurity AND relforcerowsecurity")
    assert set(forced) == {model._meta.db_table for model in TENANT_MODELS}


def test_raw_sql_sees_only_the_tenant_in_scope(shop):
    other = Shop.create("other", stores=["Z"])
    assert codes() == ["A", "B"]
    assert sql("UPDATE tenants_store SET name = 'x' WHERE code = 'Z'") == 0
    with other.scope():
        assert codes() == ["Z"]
    with no_scope():
        assert codes() == []
    with all_tenants():
        assert codes() == ["A", "B", "Z"]


def test_raw_sql_cannot_write_into_another_tenant(shop):
    other = Shop.create("other", stores=["Z"])
    with pytest.raises(DatabaseError, match="row-level security"), transaction.atomic():
        sql("UPDATE tenants_store SET tenant_id = %s", other.tenant.pk)


def test_a_row_cannot_point_at_another_tenants_row(shop):
    theirs = Shop.create("other").store("A")

    def point_at_their_store():
        Segment.objects.create(id=uuid.uuid4(), store_id=theirs.pk, name="x", rules={})
        sql("SET CONSTRAINTS ALL IMMEDIATE")

    with pytest.raises(IntegrityError, match="same_tenant"), transaction.atomic():
        point_at_their_store()


def test_a_rollback_does_not_bring_back_the_tenant_before(committed_shop):
    other = Shop.create("other", stores=["Z"])
    assert codes() == ["A", "B"]
    with other.scope():
        with transaction.atomic():
            assert codes() == ["Z"]
            transaction.set_rollback(True)
        assert codes() == ["Z"]

    with transaction.atomic():
        assert codes() == ["A", "B"]
        savepoint = transaction.savepoint()
        with other.scope():
            assert codes() == ["Z"]
            transaction.savepoint_rollback(savepoint)
            assert codes() == ["Z"]


def test_threads_never_see_each_others_tenant(transactional_db):
    shops = [Shop.create(f"t{n}", stores=[f"S{n}"]) for n in range(4)]

    def visit_all():
        seen = []
        for shop in shops * 10:
            with shop.scope():
                seen += codes()
        return seen

    assert race([visit_all] * 4) == [["S0", "S1", "S2", "S3"] * 10] * 4
