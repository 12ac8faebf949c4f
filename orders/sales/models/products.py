from django.db import models

from tenants.accounts.scoped import BulkStoreModel


class Product(BulkStoreModel):
    """One variant that a store sells. Variants of a product share its `external_id`."""

    sku = models.CharField("SKU", max_length=255)
    external_id = models.CharField("product id", max_length=255, blank=True)
    name = models.TextField(blank=True)
    variant = models.TextField(blank=True)
    category = models.TextField(blank=True, db_default="")  # or several: see `split_categories`
    price_minor = models.BigIntegerField(null=True)  # in the store's currency
    stock = models.BigIntegerField(null=True)
    import_id = models.UUIDField(null=True)  # the import that created the record

    class Meta:
        constraints = (models.UniqueConstraint(fields=("store", "sku"), name="product_sku"),)

    def __str__(self) -> str:
        return self.sku


class ProductChange(BulkStoreModel):
    """What an import changed on a product, so that it can be undone."""

    product = models.ForeignKey(Product, models.PROTECT, related_name="+", db_constraint=False)
    import_id = models.UUIDField(db_index=True)
    before = models.JSONField()
    after = models.JSONField()

    checked_relations = ("product",)
