from django.db import models
from django.utils import timezone

from tenants.accounts.scoped import StoreModel


class Erasure(StoreModel):
    """A customer record whose details were erased, and how imports know not to bring them back."""

    alias = models.CharField("now known as", max_length=40)  # in place of the shop's id
    digests = models.JSONField()  # of each id, address and number that the record ever had
    erased_at = models.DateTimeField("erased", default=timezone.now)

    class Meta:
        verbose_name = "erased customer"

    def __str__(self) -> str:
        return self.alias
