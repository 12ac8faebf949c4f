from django.db import models

from agents.ledger.models import Execution, Receipt
from orders.sales.models.customers import Customer, CustomerRow
from tenants.accounts.scoped import Document, StoreModel


class Mailing(StoreModel, Document):
    """The mail step of one execution. It begins with the first receipt that needs a mail."""

    execution = models.OneToOneField(Execution, models.PROTECT, related_name="mailing")
    # The store's mail connection when it began. Only a person can move it to a later one.
    connection = models.ForeignKey("orders.Connection", models.PROTECT, null=True, related_name="+")
    counts = models.JSONField(default=dict)  # Its mails by status, as of the job's last turn.
    unsubscribed = models.PositiveIntegerField(default=0)
    held_for = models.CharField(max_length=40, blank=True)
    cancelled_for = models.CharField(max_length=40, blank=True)
    codes_loaded_at = models.DateTimeField(null=True)
    released_at = models.DateTimeField(null=True)  # A person let it go on after a restore.
    # The pace, or the mail server, allows the store no mail before this.
    not_before = models.DateTimeField(null=True)
    finished_at = models.DateTimeField("finished", null=True)

    def __str__(self) -> str:
        return f"Mails of {self.execution}"

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def status(self) -> str:
        if self.finished_at:
            return "cancelled" if self.cancelled_for else "finished"
        if self.held_for:
            return "held"
        is_under_way = self.counts.get("waiting") or self.counts.get("sending")
        return "unknown" if self.counts.get("unknown") and not is_under_way else "sending"


class Mail(CustomerRow):
    """What became of one receipt's mail. Its text follows from the proposal, and is not stored."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        SENDING = "sending"
        UNKNOWN = "unknown"
        SENT = "sent"
        SKIPPED = "skipped"
        FAILED = "failed"

    mailing = models.ForeignKey(
        Mailing, models.PROTECT, related_name="mails", db_constraint=False, db_index=False
    )
    receipt = models.OneToOneField(
        Receipt, models.PROTECT, related_name="mail", db_constraint=False
    )
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="+", db_constraint=False)
    status = models.CharField(max_length=10, choices=Status.choices)
    reason = models.CharField(max_length=40, blank=True, db_default="")
    detail = models.CharField(max_length=300, blank=True, db_default="")
    address = models.CharField(max_length=255, blank=True, db_default="")  # that of the last try
    reference = models.CharField(max_length=200, blank=True, db_default="")  # the other side's id
    failed_tries = models.PositiveSmallIntegerField(db_default=0)
    looks = models.PositiveSmallIntegerField(db_default=0)  # look-ups since the last try
    # An earlier try may have arrived. It is repeated only because the other side ignores repeats.
    may_have_gone = models.BooleanField(db_default=False)
    # The next try or look-up is due then. Without it, an open mail waits for a person: a waiting
    # one for its code to be loaded into the shop, and an unknown one for a decision.
    due_at = models.DateTimeField(null=True)
    tried_at = models.DateTimeField("last try", null=True)
    unsubscribed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = (
            models.Index(fields=("mailing", "status", "due_at", "id"), name="mails_by_status"),
        )

    def __str__(self) -> str:
        return f"Mail {self.pk}"

    @property
    def needs_a_person(self) -> bool:
        return self.status == self.Status.UNKNOWN and self.due_at is None

    @property
    def awaits_its_code(self) -> bool:
        return self.status == self.Status.WAITING and self.due_at is None
