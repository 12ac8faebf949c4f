"""Removes the files that others sent about a shopper, since a file cannot be redacted."""

from agents.mailbox.models import Attachment
from portal.privacy.mentions import Redact
from tenants.database.bulk import delete_rows

_SAID_WITH_IT = (
    "name",
    "mail__subject",
    "mail__reply_to",
    "mail__whole_text",
    "mail__message__text",
)


def remove_attachments_about(redact: Redact) -> None:
    """Call it before mentions are redacted. A file goes if its mail, name or text names them."""
    files = Attachment.objects.filter(is_kept=True)
    about = {
        pk
        for pk, *texts in files.values_list("pk", *_SAID_WITH_IT).iterator()
        if any(text and redact(text) != text for text in texts)
    }
    readable = files.filter(name__iregex=r"\.(eml|txt|html?|csv)$").values_list("pk", "content")
    for pk, content in readable.iterator(chunk_size=10):
        if redact(text := bytes(content).decode(errors="replace")) != text:
            about.add(pk)
    for pk in about:
        delete_rows(files.filter(pk=pk))
