from django.db import models

from orders.sales.models.customers import Customer, CustomerRow


class CustomerTag(CustomerRow):
    customer = models.ForeignKey(
        Customer, models.PROTECT, related_name="tags", db_constraint=False, db_index=False
    )
    tag = models.CharField(max_length=40)
    applied_at = models.DateTimeField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("customer", "tag"), name="one_of_each_tag"),)

    def __str__(self) -> str:
        return self.tag


class Coupon(CustomerRow):
    """A single-use code that was issued to one customer."""

    class Kind(models.TextChoices):
        AMOUNT = "issue_coupon"
        PERCENT = "percent_coupon"
        FREE_SHIPPING = "free_shipping"

    customer = models.ForeignKey(
        Customer, models.PROTECT, related_name="coupons", db_constraint=False
    )
    code = models.CharField(max_length=32)
    kind = models.CharField(max_length=20, choices=Kind.choices, db_default=Kind.AMOUNT.value)
    amount_minor = models.BigIntegerField()  # the amount off, or else the allowance
    percent = models.PositiveSmallIntegerField(null=True)
    minimum_minor = models.BigIntegerField(default=0)
    currency = models.CharField(max_length=3)
    issued_at = models.DateTimeField()
    expires_on = models.DateField()  # the last day on which it is valid
    voided_at = models.DateTimeField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("store", "code"), name="coupon_code"),)
