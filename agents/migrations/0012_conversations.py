"""Gathers the stored messages, escalations and work to do in the shop into conversations."""

import uuid
from datetime import timedelta
from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models
from django.utils import timezone
from django.utils.text import Truncator

from tenants.base.scope import all_tenants

CASCADE, PROTECT = django.db.models.deletion.CASCADE, django.db.models.deletion.PROTECT
SET_NULL, DO_NOTHING = django.db.models.deletion.SET_NULL, django.db.models.deletion.DO_NOTHING


class Threads:
    def __init__(self, apps: Any) -> None:
        def rows(name: str) -> Any:
            return apps.get_model(name).objects

        self.conversations = rows("agents.Conversation")
        self.messages, self.escalations = rows("agents.SupportMessage"), rows("agents.Escalation")
        self.proposals, self.executions = rows("agents.Proposal"), rows("agents.Execution")
        self.requests = rows("agents.ConversationRequest")
        self.to_do = set(rows("orders.Claim").filter(status="to_do").values_list("pk", flat=True))

    def begin(self, row: Any, channel: str, subject: str) -> Any:
        return self.conversations.create(
            tenant_id=row.tenant_id,
            store_id=row.store_id,
            customer_id=row.customer_id,
            address=row.customer.email if row.customer_id and channel == "direct" else "",
            channel=channel,
            subject=Truncator(" ".join(subject.split())).chars(120),
            status="done",
            created_at=row.created_at,
            status_since=row.created_at,
        )

    def mark(self, thread_id: Any, status: str) -> None:
        self.conversations.filter(pk=thread_id).exclude(status="open").update(status=status)

    def link(self, thread: Any, proposal: Any) -> None:
        """An outcome from before the upgrade is not told again."""
        of_the_order = self.proposals.filter(order_number=proposal.order_number)
        while replacement := of_the_order.filter(terms__replaces=str(proposal.pk)).first():
            proposal = replacement
        told = "earlier"
        if not proposal.decision and proposal.expires_at > timezone.now():
            told = "pending_approval"
            self.mark(thread.pk, "open")
        elif self.executions.filter(proposal=proposal, finished_at=None).exists():
            told = "pending_approval"
            self.mark(thread.pk, "waiting")
        elif proposal.pk in self.to_do:
            told = "to_do"
            self.mark(thread.pk, "open")
        self.requests.get_or_create(
            tenant_id=thread.tenant_id,
            store_id=thread.store_id,
            conversation=thread,
            proposal=proposal,
            defaults={"told": told, "asked_at": proposal.created_at},
        )

    def thread_of(self, proposal: Any, subject: str) -> Any:
        if not self.requests.filter(proposal=proposal).exists():
            self.link(self.begin(proposal, "internal", subject), proposal)
        return self.requests.filter(proposal=proposal).latest("pk").conversation

    def carry_messages(self) -> None:
        latest: dict[int, Any] = {}
        for message in list(self.messages.order_by("created_at")):
            thread = latest.get(message.customer_id)
            if not thread or message.created_at - thread.status_since > timedelta(days=30):
                thread = latest[message.customer_id] = self.begin(message, "direct", message.text)
            thread.status_since = message.created_at
            thread.save(update_fields=["status_since"])
            message.answer = self.messages.create(
                tenant_id=message.tenant_id,
                store_id=message.store_id,
                conversation=thread,
                author="automatic",
                text=message.reply,
                actions=message.actions,
                created_at=message.created_at + timedelta(microseconds=1),
            )
            for action in message.actions:
                self.escalations.filter(pk=action.get("escalation")).update(conversation=thread)
                if proposal := self.proposals.filter(pk=action.get("proposal")).first():
                    self.link(thread, proposal)
            message.conversation, message.is_vouched, message.actions = thread, True, []
            message.save()

    def carry_escalations(self) -> None:
        for escalation in list(self.escalations.filter(conversation=None)):
            kind, _, identifier = escalation.source.partition(":")
            execution = kind == "execution" and self.executions.filter(pk=identifier).first()
            if execution and execution.proposal.order_number:
                escalation.conversation = self.thread_of(execution.proposal, escalation.reason)
            else:
                escalation.conversation = self.begin(escalation, "internal", escalation.reason)
            escalation.save()
        for escalation in list(self.escalations.filter(status="open")):
            self.mark(escalation.conversation_id, "open")

    def carry_shop_tasks(self) -> None:
        for pk in self.to_do:
            if proposal := self.proposals.filter(pk=pk).first():
                kind = proposal.action["kind"].capitalize()
                self.thread_of(proposal, f"{kind}, order {proposal.order_number}")


def gather_threads(apps: Any, schema_editor: Any) -> None:
    with all_tenants():
        threads = Threads(apps)
        threads.carry_messages()
        threads.carry_escalations()
        threads.carry_shop_tasks()
        # PostgreSQL alters no table while checks on its rows are still deferred.
        schema_editor.connection.check_constraints()


def _scope() -> list[tuple[str, Any]]:
    unchecked: dict[str, Any] = {"db_constraint": False, "db_index": False, "editable": False}
    return [
        ("tenant", models.ForeignKey("tenants.tenant", DO_NOTHING, related_name="+", **unchecked)),
        ("store", models.ForeignKey("tenants.store", PROTECT, related_name="+")),
    ]


def _choice(*values: str, default: str) -> Any:
    choices = [(value, value.capitalize()) for value in values]
    return models.CharField(choices=choices, default=default, max_length=10)


def _user() -> Any:
    return models.ForeignKey(settings.AUTH_USER_MODEL, SET_NULL, null=True, related_name="+")


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0011_follow_ups_and_rejections"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            "Conversation",
            [
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField("created", default=timezone.now, editable=False),
                ),
                *_scope(),
                (
                    "customer",
                    models.ForeignKey("orders.customer", PROTECT, null=True, related_name="+"),
                ),
                ("address", models.CharField(blank=True, max_length=255)),
                ("channel", _choice("direct", "mail", "internal", default="direct")),
                ("subject", models.CharField(blank=True, max_length=255)),
                ("ticket", models.CharField(blank=True, max_length=255)),
                ("status", _choice("open", "waiting", "done", default="open")),
                ("status_since", models.DateTimeField(default=timezone.now)),
                ("assignee", _user()),
                ("draft", models.TextField(blank=True)),
                ("draft_is_models", models.BooleanField(default=False)),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["store", "status", "status_since"], name="conversation_queue"
                    ),
                    models.Index(fields=["store", "address"], name="conversation_address"),
                ]
            },
        ),
        migrations.CreateModel(
            "ConversationRequest",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                *_scope(),
                (
                    "conversation",
                    models.ForeignKey("agents.conversation", CASCADE, related_name="requests"),
                ),
                ("proposal", models.ForeignKey("agents.proposal", CASCADE, related_name="+")),
                ("told", models.CharField(blank=True, max_length=40)),
                ("asked_at", models.DateTimeField(default=timezone.now)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("conversation", "proposal"), name="request_once"
                    )
                ]
            },
        ),
        migrations.AddField(
            "escalation",
            "conversation",
            models.ForeignKey(
                "agents.conversation", PROTECT, null=True, related_name="escalations"
            ),
        ),
        migrations.AddField(
            "supportmessage",
            "conversation",
            models.ForeignKey("agents.conversation", CASCADE, null=True, related_name="messages"),
        ),
        migrations.AddField(
            "supportmessage", "author", _choice("shopper", "automatic", "staff", default="shopper")
        ),
        migrations.AddField("supportmessage", "is_vouched", models.BooleanField(default=False)),
        migrations.AddField("supportmessage", "needs_answer", models.BooleanField(default=False)),
        migrations.AddField(
            "supportmessage",
            "answer",
            models.OneToOneField("agents.supportmessage", SET_NULL, null=True, related_name="+"),
        ),
        migrations.AddField("supportmessage", "user", _user()),
        migrations.AddField(
            "knowledgedocument", "is_public", models.BooleanField("public", default=False)
        ),
        migrations.RunPython(gather_threads),
        migrations.RemoveField("supportmessage", "reply"),
        migrations.RemoveField("supportmessage", "customer"),
        migrations.AlterField(
            "supportmessage",
            "conversation",
            models.ForeignKey("agents.conversation", CASCADE, related_name="messages"),
        ),
        migrations.AlterModelOptions("supportmessage", {"ordering": ("created_at",)}),
    ]
