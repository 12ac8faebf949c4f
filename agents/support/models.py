from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.text import Truncator

from agents.proposals.models import Proposal
from agents.runs.models import Run
from orders.sales.models import Customer
from tenants.accounts.scoped import Document, StoreModel


class Conversation(StoreModel, Document):
    """One thread of the inbox: a shopper's messages and our replies, or work for the staff."""

    class Channel(models.TextChoices):
        DIRECT = "direct"  # The command, the API or a page. The caller passes our replies on.
        MAIL = "mail"
        INTERNAL = "internal"  # No shopper began it, and nothing is sent from it by itself.

    class Status(models.TextChoices):
        OPEN = "open"  # A person has something to do.
        WAITING = "waiting"  # The shopper or the shop has.
        DONE = "done"

    customer = models.ForeignKey(Customer, models.PROTECT, null=True, related_name="+")
    # The sender's e-mail address. For someone unknown, it is whatever the caller named them by.
    address = models.CharField(max_length=255, blank=True)
    channel = models.CharField(max_length=10, choices=Channel.choices, default=Channel.DIRECT)
    subject = models.CharField(max_length=255, blank=True)
    ticket = models.CharField(max_length=255, blank=True)  # a help desk's own id
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.OPEN)
    status_since = models.DateTimeField(default=timezone.now)
    assignee = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    # A draft is no message, so nothing that delivers messages can send it.
    draft = models.TextField(blank=True)
    draft_is_models = models.BooleanField(default=False)

    class Meta:
        indexes = (
            models.Index(fields=("store", "status", "status_since"), name="conversation_queue"),
            models.Index(fields=("store", "address"), name="conversation_address"),
        )

    def __str__(self) -> str:
        return self.subject or "No subject"


class SupportMessage(StoreModel, Document):
    class Author(models.TextChoices):
        SHOPPER = "shopper"
        AUTOMATIC = "automatic"  # Our code wrote it from facts.
        STAFF = "staff"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages")
    author = models.CharField(max_length=10, choices=Author.choices, default=Author.SHOPPER)
    text = models.TextField()

    # A shopper's message has these four.
    is_vouched = models.BooleanField(default=False)  # The caller or mail server knows the sender.
    needs_answer = models.BooleanField(default=False)  # even with an `answer` to a part of it
    answer = models.OneToOneField("self", models.SET_NULL, null=True, related_name="+")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")

    # A reply has these: the person who sent it, or the action that it reports.
    user = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    actions = models.JSONField(default=list)

    class Meta:
        ordering = ("created_at",)

    def __str__(self) -> str:
        return Truncator(self.text).chars(60)

    @property
    def reply(self) -> str:
        return self.answer.text if self.answer else ""

    @property
    def answered_with(self) -> list[dict[str, Any]]:
        return list(self.answer.actions) if self.answer else []


class ConversationRequest(StoreModel):
    """Ties a proposal to a conversation, in which its outcome is told once."""

    # The message that asked for it is still being answered, and that answer will report on it.
    NOT_YET = ""
    PENDING = "pending_approval"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="requests")
    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="+")
    told = models.CharField(max_length=40, blank=True)  # the state that was last reported
    asked_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("conversation", "proposal"), name="request_once"),
        )
