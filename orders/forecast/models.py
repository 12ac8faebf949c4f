from django.db import models

from orders.sales.models import Customer
from tenants.accounts.scoped import BulkStoreModel, Document, StoreModel


class Forecast(StoreModel, Document):
    """A store's forecast from one day. It can always be made again, so only a few are kept."""

    as_of = models.DateField()
    days = models.PositiveIntegerField()
    version = models.CharField(max_length=20)
    revision = models.UUIDField(null=True)  # of the orders and links that it was made from
    # It was the store's default when it was last asked for: 90 days from the end of the data.
    is_default = models.BooleanField(default=False)
    finished_at = models.DateTimeField(null=True)  # null while its rows are written or removed
    customers = models.PositiveIntegerField()
    overdue = models.PositiveIntegerField()
    # The median time to a second purchase, which is the store's rhythm. Null if nobody came back.
    second_purchase_days = models.PositiveIntegerField(null=True)
    problem = models.TextField(blank=True)  # why the history is too little, if it is
    # These are null if there is a problem.
    expected_buyers = models.FloatField(null=True)
    expected_purchases = models.FloatField(null=True)
    expected_spend_minor = models.BigIntegerField(null=True)
    at_risk_minor = models.BigIntegerField(null=True)
    backtest = models.JSONField(null=True)

    @property
    def is_proven(self) -> bool:
        """It did better than the rule "as last period" on the period that was held back."""
        return bool(self.backtest and self.backtest["beats_rule"])


class CustomerForecast(BulkStoreModel):
    """One row for each person who had purchased. Linked records share the row of their lead."""

    customer = models.ForeignKey(
        Customer, models.CASCADE, related_name="+", db_constraint=False, db_index=False
    )
    forecast = models.ForeignKey(
        Forecast, models.CASCADE, related_name="rows", db_constraint=False, db_index=False
    )
    # These two need no model. They are null for a one-time buyer until somebody has come back.
    usual_gap_days = models.PositiveIntegerField(null=True)
    days_overdue = models.PositiveIntegerField(null=True)
    # The rest are null where the history is too little.
    chance_to_buy = models.FloatField(null=True)
    expected_purchases = models.FloatField(null=True)
    expected_spend_minor = models.BigIntegerField(null=True)
    at_risk_minor = models.BigIntegerField(null=True)
    # Their part in the backtest. It is null if their first purchase was in the held-back period.
    backtest_tenth = models.PositiveSmallIntegerField(null=True)
    backtest_chance = models.FloatField(null=True)
    backtest_predicted = models.FloatField(null=True)
    backtest_last_period = models.PositiveIntegerField(null=True)
    backtest_actual = models.PositiveIntegerField(null=True)

    # A revert may delete a customer while a forecast is being worked out.
    checked_relations = ("forecast",)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("customer", "forecast"), name="forecast_once"),
        )
        indexes = (
            models.Index(fields=("forecast", "chance_to_buy", "customer"), name="by_chance_to_buy"),
            models.Index(
                fields=("forecast", "at_risk_minor", "customer"),
                condition=models.Q(days_overdue__gt=0),
                name="overdue_by_amount",
            ),
        )
