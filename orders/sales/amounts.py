"""What an order counts for in revenue and spend. Each expression is for a query on orders."""

from django.db.models import BigIntegerField, Case, F, Q, When
from django.db.models.functions import Least

from orders.sales.rules import PAID_STATUSES, Status

MOVED_MONEY = Q(status__in=sorted({*PAID_STATUSES, Status.REFUNDED.value}), left_out="")
SOLD = Case(
    When(is_credit_note=True, then=0), default="total_minor", output_field=BigIntegerField()
)
GIVEN_BACK = Case(
    When(is_credit_note=True, then=-F("total_minor")),
    # Many exports say that an order was refunded, but have no column for the amount.
    When(status=Status.REFUNDED, then="total_minor"),
    default=Least("refunded_minor", "total_minor"),
    output_field=BigIntegerField(),
)
NET = SOLD - GIVEN_BACK

# The same, for the queries that are written in SQL. Only these orders have a net amount.
PURCHASE_OR_CREDIT_SQL = """
    (is_purchase OR is_credit_note AND left_out = ''
        AND status IN ('paid', 'partially_paid', 'partially_refunded', 'refunded'))
"""
NET_SQL = "CASE WHEN total_minor > 0 THEN total_minor - refunded_minor ELSE total_minor END"
