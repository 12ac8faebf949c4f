from datetime import date

from django.db import models

from agents.controls.models import BudgetMonth
from agents.proposals.models import Proposal
from orders.sales.models.customers import Customer, CustomerRow
from tenants.accounts.scoped import Document, StoreModel

LOAD_INTO_SHOP = "These codes work only once they have been loaded into the shop."


class Execution(StoreModel, Document):
    """The carrying out of one approved proposal. There can never be a second."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        HELD = "held"
        COMMITTED = "committed"
        PARTLY_FAILED = "partly_failed"
        FAILED = "failed"
        UNKNOWN = "unknown"
        CANCELLED = "cancelled"

    proposal = models.OneToOneField(Proposal, models.PROTECT, related_name="execution")
    status = models.CharField(max_length=15, choices=Status.choices, default=Status.QUEUED)
    simulated = models.BooleanField()
    budget_month = models.ForeignKey(BudgetMonth, models.PROTECT, null=True, related_name="+")
    reserved_minor = models.PositiveBigIntegerField()  # still held for receipts to come
    # Receipts by outcome, kept in step with them so that a status query reads one row.
    committed = models.PositiveIntegerField(default=0)
    skipped = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    voided = models.PositiveIntegerField(default=0)  # of those committed
    finished_at = models.DateTimeField("finished", null=True)

    def __str__(self) -> str:
        return str(self.proposal)

    @property
    def counts(self) -> dict[str, int]:
        settled = {"committed": self.committed, "skipped": self.skipped, "failed": self.failed}
        total = self.proposal.recipients
        rest = {"cancelled" if self.finished_at else "pending": total - sum(settled.values())}
        return {
            "total": total,
            "pending": 0,
            "cancelled": 0,
            **settled,
            **rest,
            "voided": self.voided,
        }


class Receipt(CustomerRow):
    """What happened to one customer. It is written, with its code, before anything is sent."""

    class Status(models.TextChoices):
        SENDING = "sending"
        COMMITTED = "committed"
        SKIPPED = "skipped"
        FAILED = "failed"

    execution = models.ForeignKey(
        Execution, models.PROTECT, related_name="receipts", db_constraint=False, db_index=False
    )
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="+", db_constraint=False)
    kind = models.CharField(max_length=20)
    status = models.CharField(max_length=10, choices=Status.choices)
    reason = models.CharField(max_length=40, blank=True)  # why it was skipped, or failed
    amount_minor = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    simulated = models.BooleanField()
    code = models.CharField(max_length=32, blank=True)
    expires_on = models.DateField[date | None, date | None](null=True)
    created_at = models.DateTimeField()
    voided_at = models.DateTimeField(null=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("execution", "customer"), name="one_receipt_a_customer"
            ),
        )

    def __str__(self) -> str:
        return f"Receipt {self.pk}"

    @property
    def note(self) -> str:
        return LOAD_INTO_SHOP if self.simulated and self.code else ""
