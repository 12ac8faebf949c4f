import pytest
from django.apps import apps
from django.db import transaction

from orders.models import Customer, Order, Segment
from tenants.accounts.scoped import ScopedManager, TenantModel
from tenants.base.scope import ScopeError, tenant_scope
from tenants.models import Store
from tests.support.scope import no_scope
from tests.support.shop import FIXTURES, Shop

OUR_MODELS = [m for m in apps.get_models() if m._meta.app_label in ("tenants", "orders", "agents")]
TENANT_MODELS = [model for model in OUR_MODELS if issubclass(model, TenantModel)]


def test_only_the_platforms_own_tables_are_outside_the_scope():
    unscoped = {model.__name__ for model in OUR_MODELS if model not in TENANT_MODELS}
    # Forms are sent outside any tenant too, and only the sender's session can read a stored reply.
    assert unscoped == {"Tenant", "User", "PlatformWriteStop", "FormSubmission"}


def test_every_table_with_a_store_applies_store_limits():
    with_store = [m for m in TENANT_MODELS if any(f.name == "store" for f in m._meta.fields)]
    assert len(with_store) > 20
    assert [m for m in with_store if m.store_field != "store_id"] == []


@pytest.mark.parametrize("model", TENANT_MODELS, ids=lambda model: model.__name__)
def test_with_no_tenant_in_scope_every_query_and_write_raises(db, model):
    assert isinstance(model._base_manager, ScopedManager)
    for attempt in (
        lambda: list(model.objects.all()),
        lambda: list(model._base_manager.filter(tenant_id=1) | model.objects.filter(tenant_id=2)),
        model.objects.count,
        model.objects.exists,
        model.objects.all().delete,
        model().save,
        lambda: model.objects.bulk_create([model()]),
    ):
        with pytest.raises(ScopeError), transaction.atomic():
            attempt()


def test_no_tenant_is_not_a_scope():
    with pytest.raises(ScopeError):
        tenant_scope(None)


def test_a_queryset_belongs_to_the_scope_that_runs_it(shop):
    other, stores = Shop.create("other", stores=["Z"]), Store.objects.values_list("code", flat=True)
    assert list(stores.all()) == ["A", "B"]
    with other.scope():
        assert list(stores.all()) == ["Z"]
        assert not Store.objects.filter(tenant=shop.tenant).exists()
        assert Store.objects.update(name="Renamed") == 1


def test_following_a_relation_is_scoped_too(shop):
    shop.load(FIXTURES / "reactivation_orders.csv")
    order = Order.objects.first()
    with Shop.create("other").scope(), pytest.raises(Customer.DoesNotExist):
        str(order.customer)
    with no_scope(), pytest.raises(ScopeError):
        order.refresh_from_db()


def test_store_limits_hide_rows_and_refuse_writes(shop):
    shop.load(FIXTURES / "reconciliation_orders.csv", store=None)
    a, b = shop.store("A"), shop.store("B")
    with tenant_scope(shop.tenant.pk, [b.pk]):
        assert set(Order.objects.values_list("number", flat=True)) == {"1002", "1006"}
        with pytest.raises(ScopeError):
            Segment.objects.create(store=a, name="x", rules={})
    with tenant_scope(shop.tenant.pk, []):
        assert not Order.objects.exists()


def test_a_write_cannot_reach_into_another_tenant(shop):
    theirs = Shop.create("other").store("A")
    for attempt in (
        theirs.save,
        theirs.delete,
        lambda: Segment.objects.create(store=theirs, name="x", rules={}),
        lambda: Store.objects.update(tenant=theirs.tenant),
        lambda: Store.objects.raw("SELECT * FROM tenants_store"),
    ):
        with pytest.raises(ScopeError):
            attempt()
