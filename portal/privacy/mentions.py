"""Free text that is not about one customer, but in which anybody may have named one."""

from collections.abc import Callable, Iterator
from typing import Any

from django.db.models import QuerySet

from agents.models import (
    Escalation,
    Note,
    Proposal,
    Receipt,
    Run,
    RunStep,
    SupportMessage,
    WriteStop,
)
from orders.models import Connection, Import, Segment, ShopSync

Redact = Callable[[str], str]


def _free_text() -> list[tuple[QuerySet[Any], tuple[str, ...]]]:
    return [
        (Run.objects.all(), ("task", "answer", "context", "citations")),
        (RunStep.objects.all(), ("content",)),
        (SupportMessage.objects.all(), ("text", "reply", "actions")),
        (Escalation.objects.all(), ("reason", "message", "resolution")),
        (Proposal.objects.all(), ("messages", "rejection_reason")),
        (Receipt.objects.exclude(detail=""), ("detail",)),
        (Note.objects.all(), ("text",)),
        (Segment.objects.all(), ("name",)),
        (WriteStop.objects.all(), ("reason",)),
        (Import.objects.all(), ("file_name", "detail", "detected", "reading")),
        (Connection.objects.all(), ("remarks",)),
        (ShopSync.objects.all(), ("detail",)),
    ]


def redact_mentions(redact: Redact) -> int:
    """Returns how many rows had one."""
    count = 0
    for rows, fields in _free_text():
        # Gathered first: SQLite cannot write while a read that began earlier is still open.
        for pk, changes in list(_changes(rows, fields, redact)):
            count += rows.filter(pk=pk).update(**changes)
    return count


def redacted(value: Any, redact: Redact) -> Any:
    if isinstance(value, dict):
        return {key: redacted(item, redact) for key, item in value.items()}
    if isinstance(value, list):
        return [redacted(item, redact) for item in value]
    return redact(value) if isinstance(value, str) else value


def _changes(
    rows: QuerySet[Any], fields: tuple[str, ...], redact: Redact
) -> Iterator[tuple[Any, dict[str, Any]]]:
    for pk, *values in rows.values_list("pk", *fields).iterator():
        changes = {}
        for name, value in zip(fields, values, strict=True):
            if (new := redacted(value, redact)) != value:
                longest = rows.model._meta.get_field(name).max_length
                changes[name] = new[:longest] if longest else new
        if changes:
            yield pk, changes
