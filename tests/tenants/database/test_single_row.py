"""One queryset that lives on, as a view's does, must answer each scope as a new one would."""

import pytest
from django.db.models.functions import Length

from orders.models import Customer
from tenants.base.refusals import NotFound
from tenants.base.scope import ScopeError, all_tenants, tenant_scope
from tenants.database.masking import HIDDEN, masked
from tests.support.scope import no_scope
from tests.support.shop import Shop


@pytest.fixture
def ana(shop):
    shop.load("customer_id,name,email\nC1,Ana,ana@example.test\n", "customers")
    return Customer.objects.get()


def test_a_compiled_look_up_keeps_to_each_scope(shop, ana):
    customers, tenant = Customer.objects.all(), shop.tenant.pk
    with no_scope():
        other = Shop.create().tenant.pk
    outside = [(other, None), (tenant, []), (tenant, [shop.store("B").pk])]
    for _ in range(2):
        with all_tenants():
            assert customers.all().find(ana.pk) == ana
        with tenant_scope(tenant, [ana.store_id]):
            assert customers.all().find(ana.pk) == ana
        for scope in outside:
            with tenant_scope(*scope), pytest.raises(NotFound):
                customers.all().find(ana.pk)
        with no_scope(), pytest.raises(ScopeError):
            customers.all().find(ana.pk)


def test_it_masks_for_a_viewer_and_reads_the_row_afresh(ana):
    customers = Customer.objects.all()
    for address in ("one@example.test", "two@example.test"):
        Customer.objects.update(email=address)
        assert customers.all().find(ana.pk).email == address
        with masked(True):
            assert customers.all().find(ana.pk).email == HIDDEN
    with masked(True), pytest.raises(ScopeError):
        customers.one_with("email", "two@example.test")


def test_a_changed_queryset_has_its_own_look_up(ana, django_assert_num_queries):
    customers = Customer.objects.all()
    customers.find(ana.pk)
    with pytest.raises(NotFound):
        customers.exclude(name="Ana").find(ana.pk)
    with django_assert_num_queries(1):
        found = customers.select_related("store").annotate(letters=Length("name")).find(ana.pk)
        assert (found.store.code, found.letters) == ("A", 3)


@pytest.mark.parametrize("identifier", ["", "x", "1.5", "9" * 30, "-1", "1\0", None, [1]])
def test_a_malformed_id_is_not_found(ana, identifier):
    with pytest.raises(NotFound):
        Customer.objects.find(identifier)
