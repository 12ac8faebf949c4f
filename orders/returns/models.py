"""Rows here name their order by its number, so they outlive a reverted import."""

from django.db import models

from tenants.accounts.scoped import Document, StoreModel
from tenants.base.money import format_money

# A committed receipt has one of these reasons when the customer got no money.
# The shop has recorded a refund but cannot pay it, so it joins the things for a person to do.
NO_MONEY_MOVED = "no_money_moved"
# The cancelled order had not been paid, so nothing was repaid and no budget is spent.
NOTHING_WAS_PAID = "nothing_was_paid"
# Claims of these kinds never show among an order's refunds.
MOVE_NO_MONEY = ("exchange", "goodwill_coupon")


class ReturnSettings(StoreModel):
    """A store without a row has the defaults."""

    window_days = models.PositiveSmallIntegerField()
    refund_sale_items = models.BooleanField()

    class Meta:
        verbose_name = verbose_name_plural = "returns policy"
        constraints = (models.UniqueConstraint(fields=("store",), name="one_returns_policy"),)


class Delivery(StoreModel):
    """A date that a person entered. It counts only while the shop's data has none."""

    order_number = models.CharField("order", max_length=255)
    delivered_on = models.DateField()

    class Meta:
        verbose_name_plural = "deliveries"
        constraints = (
            models.UniqueConstraint(fields=("store", "order_number"), name="one_delivery"),
        )


class Claim(StoreModel, Document):
    """An approved action on an order, such as a refund. It has its proposal's id.

    It holds its units, money and stock from the approval on, and is deleted if the work fails.
    """

    class Status(models.TextChoices):
        HELD = "held"
        TO_DO = "to_do"  # recorded here, and still to be done in the shop
        DONE = "done"  # by a connector, or as a person says
        MATCHED = "matched"  # the shop's own data shows it

    order_number = models.CharField("order", max_length=255)
    kind = models.CharField(max_length=20)
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.HELD)
    amount_minor = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    unexplained_before_minor = models.PositiveBigIntegerField()
    # The shop has recorded the refund, but its payment method cannot send the money.
    is_paid_by_hand = models.BooleanField(default=False, db_default=False)
    # From its receipt. The shop's record of the refund is known by either.
    key = models.CharField(max_length=100, blank=True, db_default="")
    reference = models.CharField(max_length=200, blank=True, db_default="")

    class Meta:
        indexes = (
            models.Index(fields=("store", "order_number"), name="claim_order"),
            models.Index(fields=("store", "status"), name="claim_status"),
        )
        constraints = (
            models.UniqueConstraint(
                fields=("store", "order_number"),
                condition=models.Q(kind="cancellation"),
                name="cancelled_once",
            ),
        )

    def __str__(self) -> str:
        return f"{self.kind.replace('_', ' ').capitalize()}, order {self.order_number}"

    @property
    def task(self) -> str:
        amount, units = format_money(self.amount_minor, self.currency), self.units.all()
        if self.is_paid_by_hand:
            return (
                f"Send the customer {amount} yourself. "
                "The shop has recorded the refund, but no money has moved."
            )
        if self.kind == "cancellation":
            return f"Cancel the order, and refund {amount}."
        if self.kind == "partial_refund":
            return f"Refund {amount}, for no item."
        if self.kind == "shipping_refund":
            return f"Refund {amount} for the shipping."
        if self.kind == "goodwill_coupon":
            return f"Create the single-use coupon for {amount}. Its code is on the receipt."
        if self.kind == "refund":
            return f"Refund {amount} for {', '.join(unit.name for unit in units)}."
        return f"Send {', '.join(f'{unit.replacement_sku} for {unit.name}' for unit in units)}."


class ClaimedUnit(StoreModel):
    claim = models.ForeignKey(Claim, models.CASCADE, related_name="units")
    name = models.CharField(max_length=280)
    replacement_sku = models.CharField(max_length=255, blank=True)

    class Meta:
        ordering = ("pk",)
        constraints = (models.UniqueConstraint(fields=("store", "name"), name="unit_once"),)


class SyncedRefund(StoreModel):
    """A `ShopRefund` that a sync has read."""

    order_number = models.CharField("order", max_length=255)
    placed_on = models.DateField()  # the order's day
    record_id = models.CharField(max_length=200)
    amount_minor = models.PositiveBigIntegerField()
    key = models.CharField(max_length=100, blank=True)
    made_at = models.DateTimeField(null=True)
    pieces = models.JSONField(null=True)

    class Meta:
        indexes = (models.Index(fields=("store", "order_number"), name="synced_refund_order"),)


class RefundQuote(StoreModel):
    """What the shop would refund for some units, which was not the amount that was approved."""

    order_number = models.CharField("order", max_length=255)
    units = models.JSONField()  # their names, sorted
    amount_minor = models.BigIntegerField()
    quoted_at = models.DateTimeField()
