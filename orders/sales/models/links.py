from django.db import models

from orders.sales.models.customers import Customer
from tenants.accounts.scoped import BulkStoreModel, TenantModel


class Link(TenantModel):
    """A person's decision that two records, of any stores, are one shopper. Neither is changed."""

    left = models.ForeignKey(
        Customer, models.CASCADE, related_name="+", db_constraint=False, db_index=False
    )
    right = models.ForeignKey(Customer, models.CASCADE, related_name="+", db_constraint=False)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("left", "right"), name="linked_once"),
            models.CheckConstraint(condition=models.Q(left__lt=models.F("right")), name="in_order"),
        )


class LinkedRecord(BulkStoreModel):
    """The person that a linked record belongs to. Only `links.py` writes it, from the links."""

    customer = models.OneToOneField(
        Customer, models.CASCADE, primary_key=True, related_name="linked", db_constraint=False
    )
    # The lowest id among the person's records, in any store.
    person = models.BigIntegerField(db_index=True)
    # The person's oldest record in this store. It holds their purchase summary.
    lead = models.ForeignKey(Customer, models.DO_NOTHING, related_name="+", db_constraint=False)

    checked_relations = ("customer",)
