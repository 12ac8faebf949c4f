import uuid

from django.db import models

from orders.sales.models.customers import Customer
from orders.sales.models.orders import Order
from tenants.accounts.scoped import BulkStoreModel, StoreModel


class PurchaseSummary(BulkStoreModel):
    """One row for each person who has purchased, so that figures need not read every order.

    Linked records share the row of their lead.
    """

    customer = models.OneToOneField(
        Customer, models.CASCADE, primary_key=True, related_name="summary", db_constraint=False
    )
    first_on = models.DateField()
    second_on = models.DateField(null=True)  # the first purchase on a later day than `first_on`
    last_on = models.DateField()
    purchases = models.PositiveIntegerField()
    # This is net of refunds and credit notes, and counts only the store's currency.
    spent_minor = models.BigIntegerField()
    credited_on = models.DateField(null=True)  # the day of the last credit note

    checked_relations = ("customer",)

    class Meta:
        indexes = (
            models.Index(fields=("store", "first_on"), name="summary_first_purchase"),
            # The list of customers is sorted along these three.
            models.Index(fields=("store", "last_on", "customer"), name="summary_last_purchase"),
            models.Index(fields=("store", "purchases", "customer"), name="summary_purchases"),
            models.Index(fields=("store", "spent_minor", "customer"), name="summary_spend"),
        )


class StaleSummaries(StoreModel):
    """A block of customer ids whose orders have changed. Written with them, so none is missed."""

    block = models.BigIntegerField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("store", "block"), name="stale_once"),)


class Freshness(StoreModel):
    """The day that a store's data runs to."""

    newest_order_on = models.DateField()  # or a later day, on which its shop was read to the end
    synced_at = models.DateTimeField(null=True)
    # New whenever the store's orders or links change. Figures are cached under it.
    revision = models.UUIDField(default=uuid.uuid4)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("store",), name="one_freshness"),)


class MisdatedOrder(BulkStoreModel):
    """An order dated more than a day after its import, which 0.1.0 stored. Imports now refuse it.

    It does not count towards how far the store's data runs, even once its day has come.
    """

    order = models.OneToOneField(
        Order, models.CASCADE, primary_key=True, related_name="+", db_constraint=False
    )


class Retraction(StoreModel):
    """A span in which the store held data that was later taken back. Open while that goes on.

    Open one before deleting customers or their details: running imports then look them up afresh.
    """

    import_id = models.UUIDField()
    since = models.DateTimeField()
    until = models.DateTimeField(null=True)
    footprint = models.JSONField(null=True)  # while it is open: see orders/imports/later_files.py
