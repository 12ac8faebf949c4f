from datetime import date

from django.db import models

from agents.controls.models import BudgetMonth
from agents.proposals.models import Proposal
from orders.returns.models import NO_MONEY_MOVED, NOTHING_WAS_PAID
from orders.sales.models.customers import Customer, CustomerRow
from tenants.accounts.scoped import Document, StoreModel

LOAD_INTO_SHOP = "These codes work only once they have been loaded into the shop."
_NOTES = {
    NO_MONEY_MOVED: (
        "The refund is recorded in the shop, but no money moved, because the order's payment "
        "method cannot refund. Someone must send it by hand."
    ),
    NOTHING_WAS_PAID: "The order had not been paid, so nothing was paid back.",
}


class Execution(StoreModel, Document):
    """The work of one approved proposal. A proposal has at most one execution."""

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
    # The store's connection at approval. The work is never sent to a later one.
    connection = models.ForeignKey("orders.Connection", models.PROTECT, null=True, related_name="+")
    simulated = models.BooleanField()
    budget_month = models.ForeignKey(BudgetMonth, models.PROTECT, null=True, related_name="+")
    reserved_minor = models.PositiveBigIntegerField()  # This is still held for future receipts.
    # Receipts by outcome, kept in step with them so that a status query reads one row.
    committed = models.PositiveIntegerField(default=0)
    skipped = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    voided = models.PositiveIntegerField(default=0)  # These are a subset of `committed`.
    unresolved = models.PositiveIntegerField(default=0)  # These are sending, waiting or unknown.
    unknown = models.PositiveIntegerField(default=0)
    last_customer = models.BigIntegerField(default=0)  # Recipients are begun in order of id.
    started_on = models.DateField[date | None, date | None](null=True)
    not_before = models.DateTimeField(null=True)  # The other side has asked us to wait until then.
    held_for = models.CharField(max_length=40, blank=True)
    cancelled_for = models.CharField(max_length=40, blank=True)
    finished_at = models.DateTimeField("finished", null=True)
    result_ready_at = models.DateTimeField(null=True)  # when its result was first found readable

    def __str__(self) -> str:
        return str(self.proposal)

    @property
    def key_prefix(self) -> str:
        """An item's key names its customer, not its receipt, so a restored backup keeps it."""
        return f"cf_{self.pk.hex}_"

    @property
    def not_begun(self) -> int:
        """Recipients whose receipt is still to come."""
        return 0 if self.cancelled_for else self._without_receipt

    @property
    def counts(self) -> dict[str, int]:
        return {
            "total": self.proposal.recipients,
            "pending": self.not_begun + self.unresolved - self.unknown,
            "cancelled": self._without_receipt - self.not_begun,
            "committed": self.committed,
            "skipped": self.skipped,
            "failed": self.failed,
            "unknown": self.unknown,
            "voided": self.voided,
        }

    @property
    def _without_receipt(self) -> int:
        receipts = self.committed + self.skipped + self.failed + self.unresolved
        return self.proposal.recipients - receipts


class Receipt(CustomerRow):
    """What happened to one customer. It is written, with its code, before anything is sent."""

    class Status(models.TextChoices):
        SENDING = "sending"
        WAITING = "waiting"  # It has had no effect, and will be tried again.
        UNKNOWN = "unknown"
        COMMITTED = "committed"
        SKIPPED = "skipped"
        FAILED = "failed"

    execution = models.ForeignKey(
        Execution, models.PROTECT, related_name="receipts", db_constraint=False, db_index=False
    )
    # Null for a guest order.
    customer = models.ForeignKey(  # type: ignore[assignment]
        Customer, models.PROTECT, null=True, related_name="+", db_constraint=False
    )
    arm = models.PositiveSmallIntegerField(db_default=0)  # its place in the proposal's arms
    kind = models.CharField(max_length=20)
    status = models.CharField(max_length=10, choices=Status.choices)
    reason = models.CharField(max_length=40, blank=True)  # This code explains the status.
    detail = models.CharField(max_length=300, blank=True, db_default="")
    reference = models.CharField(max_length=200, blank=True, db_default="")  # the other side's id
    tries = models.PositiveSmallIntegerField(db_default=0)
    # This counts look-ups since the last try.
    looks = models.PositiveSmallIntegerField(db_default=0)
    sent_at = models.DateTimeField(null=True)  # This is the time of the last try.
    open_since = models.DateTimeField(null=True)  # It is null once the status is final.
    due_at = models.DateTimeField(null=True)  # The next try or look-up is due then.
    amount_minor = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    simulated = models.BooleanField()
    code = models.CharField(max_length=32, blank=True)
    expires_on = models.DateField[date | None, date | None](null=True)
    created_at = models.DateTimeField()
    voided_at = models.DateTimeField(null=True)
    # What the code really cost, once orders have used it. It is charged in place of the amount.
    cost_minor = models.BigIntegerField[int | None, int | None](null=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("execution", "customer"), name="one_receipt_a_customer"
            ),
        )
        indexes = (
            models.Index(
                fields=("tenant", "execution", "status"),
                condition=models.Q(open_since__isnull=False),
                name="open_receipts",
            ),
            models.Index(
                fields=("store", "execution"),
                condition=models.Q(cost_minor__isnull=False),
                name="redeemed_receipts",
            ),
        )

    def __str__(self) -> str:
        return f"Receipt {self.pk}"

    @property
    def key(self) -> str:
        return f"{self.execution.key_prefix}{self.customer_id or 0}"

    @property
    def arm_name(self) -> str:
        """It is empty unless the receipt is a campaign's."""
        arms = self.execution.proposal.arms
        return str(arms[self.arm]["name"]) if arms else ""

    @property
    def needs_a_person(self) -> bool:
        return self.status == self.Status.UNKNOWN and self.due_at is None

    @property
    def note(self) -> str:
        return LOAD_INTO_SHOP if self.simulated and self.code else _NOTES.get(self.reason, "")
