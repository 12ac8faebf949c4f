from django.db import models
from django.utils import timezone

from orders.sales.models.customers import Customer
from orders.sales.rules import REMOVED, LeftOut, Status, is_purchase
from tenants.accounts.scoped import BulkStoreModel


class Order(BulkStoreModel):
    number = models.CharField("order", max_length=255)
    customer = models.ForeignKey(
        Customer,
        models.PROTECT,
        null=True,
        related_name="orders",
        db_constraint=False,
        db_index=False,
    )
    placed_at = models.DateTimeField()
    placed_on = models.DateField("day")  # in the store's time zone
    updated_at = models.DateTimeField(null=True)  # the shop's own time of change, when it gives one
    status = models.CharField(max_length=20, choices=Status.choices)
    currency = models.CharField(max_length=3)
    total_minor = models.BigIntegerField()
    refunded_minor = models.BigIntegerField(default=0)
    shipping_minor = models.BigIntegerField(default=0)
    discount_minor = models.BigIntegerField(default=0)
    tax_minor = models.BigIntegerField(default=0)
    subtotal_minor = models.BigIntegerField(null=True)  # the goods after every discount, if stated
    discount_code = models.TextField(blank=True)
    shipped_at = models.DateTimeField(null=True)
    delivered_at = models.DateTimeField(null=True)
    # Each parcel's tracking number or link. It belongs to no version, and changes no figure.
    tracking = models.TextField(blank=True, db_default="")
    is_credit_note = models.BooleanField(default=False)
    is_purchase = models.BooleanField()
    # Only a sync sets this. It belongs to no version, so files and reverts leave it as it is.
    left_out = models.CharField(max_length=10, choices=LeftOut, blank=True, db_default="")
    import_id = models.UUIDField()  # the import that wrote this version
    # When it last changed here. Whatever changes an order sets this, under the sales lock.
    changed_at = models.DateTimeField(default=timezone.now)

    checked_relations = ("customer",)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("store", "number"), name="order_number"),)
        indexes = (
            # A customer's purchases up to a past day are counted from this index alone.
            models.Index(
                fields=("customer", "placed_on", "is_purchase", "tenant"), name="order_of_customer"
            ),
            # If the tenant came first, SQLite would take this index for every list of orders.
            models.Index(fields=("changed_at", "id", "tenant"), name="order_changes"),
        )

    def __str__(self) -> str:
        return self.number

    @property
    def is_returnable(self) -> bool:
        """A test order is no purchase, but a refund can be tried on it."""
        figures = (self.status, self.total_minor, self.refunded_minor, self.is_credit_note)
        return is_purchase(*figures) and self.left_out not in REMOVED


class RemovedOrder(BulkStoreModel):
    """An order that was deleted, so that a program which copies orders can delete it too."""

    id = models.BigIntegerField(primary_key=True)  # the order's, which is never used again
    number = models.CharField(max_length=255)
    changed_at = models.DateTimeField()

    class Meta:
        indexes = (models.Index(fields=("changed_at", "id", "tenant"), name="order_removals"),)


class OrderLine(BulkStoreModel):
    order = models.ForeignKey(
        Order, models.CASCADE, related_name="lines", db_constraint=False, db_index=False
    )
    number = models.PositiveIntegerField()  # kept through every later version of the order
    sku = models.TextField(blank=True)
    product = models.TextField(blank=True)
    variant = models.TextField(blank=True)
    category = models.TextField(blank=True, db_default="")  # as for a product
    quantity = models.DecimalField(max_digits=13, decimal_places=4)
    gross_minor = models.BigIntegerField()  # quantity times price, before discounts
    discount_minor = models.BigIntegerField(default=0)
    on_sale = models.BooleanField(default=False)
    # These three are null where the source does not state them.
    allocated_discount_minor = models.BigIntegerField(null=True)  # with its part of the order's
    tax_minor = models.BigIntegerField(null=True)
    taxable = models.BooleanField(null=True)

    checked_relations = ("order",)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("order", "number"), name="line_number"),)


class OrderVersion(BulkStoreModel):
    """What an order was before an import changed it."""

    order = models.ForeignKey(Order, models.CASCADE, related_name="versions", db_constraint=False)
    content = models.JSONField()  # OrderContent.to_json()
    updated_at = models.DateTimeField(null=True)
    import_id = models.UUIDField(db_index=True)  # the import that had written it
    replaced_at = models.DateTimeField()
    is_passed_over = models.BooleanField(default=False, db_default=False)  # by a person's choice
    # These are null as long as no choice can have changed the order's own.
    placed_at = models.DateTimeField(null=True)
    placed_on = models.DateField(null=True)

    checked_relations = ("order",)
