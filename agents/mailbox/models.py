from django.db import models
from django.utils import timezone

from agents.support.models import SupportMessage
from orders.connectors.models import Connection
from tenants.accounts.scoped import Document, StoreModel


class MailboxCursor(StoreModel):
    """How far a mailbox has been read."""

    connection = models.OneToOneField(Connection, models.CASCADE, related_name="+")
    # A digest of the account and its UIDVALIDITY. Under another, `last_uid` means nothing.
    numbering = models.CharField(max_length=64, blank=True)
    last_uid = models.PositiveBigIntegerField(default=0)
    # Mails that were there when the numbering began are searched from this day on.
    search_from = models.DateField(null=True)
    read_at = models.DateTimeField(null=True)  # when it was last read to its end
    problem = models.CharField(max_length=40, blank=True)
    failures = models.PositiveIntegerField(default=0)  # in a row, with this problem


class ReceivedMail(StoreModel, Document):
    """A mail that was taken. Its row outlives an erasure, so that it is never taken again."""

    class LeftBecause(models.TextChoices):
        """Why it gets no automatic answer."""

        AUTOMATIC = "automatic", "it was sent by a machine"
        NO_SENDER = "no_sender", "it does not name one sender"
        OLD = "old", "it is old, and may have been answered from the mailbox"
        ANSWERED = "answered", "someone has answered it from the mailbox"
        RESTORED = "restored", "it may have been answered before a backup was restored"
        INCOMPLETE = "incomplete", "it could not be read in full"
        NO_TEXT = "no_text", "it has no words of the sender's own"
        TOO_LONG = "too_long", "it is too long"
        WITH_A_COLLEAGUE = "with_a_colleague", "a colleague is answering this conversation"
        TOO_MANY = "too_many", "the limit on automatic replies is reached"

    fingerprint = models.CharField(max_length=64)
    # A bounce of our own reply has none, and neither has a mail from someone who was erased since.
    message = models.OneToOneField(SupportMessage, models.CASCADE, null=True, related_name="+")
    arrived_at = models.DateTimeField()
    header_id = models.CharField(max_length=255, blank=True)  # its Message-ID
    references = models.JSONField(default=list)
    subject = models.CharField(max_length=255, blank=True)
    reply_to = models.CharField(max_length=255, blank=True)  # It is shown, and never written to.
    whole_text = models.TextField(blank=True)  # blank unless the message leaves something out
    left_because = models.CharField(max_length=20, choices=LeftBecause.choices, blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("store", "fingerprint"), name="mail_once"),)
        indexes = (
            models.Index(fields=("store", "header_id"), name="received_mail_id"),
            models.Index(fields=("store", "created_at"), name="received_mail_time"),
        )


class Attachment(StoreModel, Document):
    """A file for staff alone. No model reads it. Past a limit, only its name is kept."""

    mail = models.ForeignKey(ReceivedMail, models.CASCADE, related_name="attachments")
    name = models.CharField(max_length=255)
    size = models.PositiveIntegerField()
    is_kept = models.BooleanField()
    # This is judged by its first bytes, never by what the sender calls it.
    image_type = models.CharField(max_length=10, blank=True)
    content = models.BinaryField()

    class Meta:
        ordering = ("created_at",)
        indexes = (models.Index(fields=("store", "created_at"), name="attachment_time"),)


class ReplyMail(StoreModel, Document):
    """The delivery of one reply."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        SENDING = "sending"
        SENT = "sent"
        FAILED = "failed"
        UNKNOWN = "unknown"  # It may have gone, and only a person can have it sent again.

    message = models.OneToOneField(SupportMessage, models.CASCADE, related_name="+")
    answers = models.ForeignKey(ReceivedMail, models.SET_NULL, null=True, related_name="+")
    header_id = models.CharField(max_length=255, blank=True)  # its Message-ID, once it is tried
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.WAITING)
    reason = models.CharField(max_length=40, blank=True)
    detail = models.CharField(max_length=500, blank=True)
    failed_tries = models.PositiveSmallIntegerField(default=0)
    queued_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name, verbose_name_plural = "reply by mail", "replies by mail"
        indexes = (models.Index(fields=("store", "header_id"), name="reply_mail_id"),)

    def __str__(self) -> str:
        return f"Reply of {timezone.localtime(self.created_at):%Y-%m-%d %H:%M}"

    @property
    def is_undelivered(self) -> bool:
        return self.status in (self.Status.FAILED, self.Status.UNKNOWN)
