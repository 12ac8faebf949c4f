from typing import Any

from django.db import models

from orders.sales.models.customers import Customer
from orders.sales.models.orders import Order
from tenants.accounts.scoped import BulkStoreModel

# The index is sorted by block of ids first. So an import of new records writes to a few pages at
# its end, and a search can read the newest blocks and stop. Changing this needs a rebuild.
BLOCK_SIZE = 16_384
LONGEST_TERM = 64


class BytewiseCharField(models.CharField):
    """Sorts by code point in any locale, so the texts that share a prefix form one range."""

    def db_parameters(self, connection: Any) -> Any:
        collation = "C" if connection.vendor == "postgresql" else None
        return {**super().db_parameters(connection), "collation": collation}


class SearchTerm(BulkStoreModel):
    """A word by which a record can be found. Only `search_index.py` writes these tables."""

    pk = models.CompositePrimaryKey("record", "term")
    term = BytewiseCharField(max_length=LONGEST_TERM)
    block = models.IntegerField()
    is_shown = models.BooleanField()  # whether a viewer may read the text that it comes from

    # A term only leads to an id, and the record is then read within the scope.
    checked_relations = ()

    class Meta:
        abstract = True
        indexes = (
            models.Index(
                fields=("block", "tenant", "term", "record", "store", "is_shown"),
                name="%(class)s_lookup",
            ),
        )


class CustomerTerm(SearchTerm):
    record = models.ForeignKey(
        Customer, models.CASCADE, related_name="+", db_constraint=False, db_index=False
    )


class OrderTerm(SearchTerm):
    record = models.ForeignKey(
        Order, models.CASCADE, related_name="+", db_constraint=False, db_index=False
    )
