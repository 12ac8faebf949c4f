"""Keeps a mail's files within limits, and hands them to staff so that no browser runs one."""

import io
import re
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Sum
from django.http import FileResponse
from django.utils import timezone

from agents.mailbox.models import Attachment, ReceivedMail
from orders.connectors.mailbox.parsing import File
from tenants.accounts.actors import Actor, Role
from tenants.base.refusals import Conflict

MOST_FILES_A_MAIL = 20
MOST_BYTES_A_FILE = 10_000_000
# Anyone can write to a mailbox, so a store's files have a limit too.
MOST_BYTES_A_DAY = 200_000_000
_IMAGES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def keep_attachments(mail: ReceivedMail, files: Sequence[File]) -> None:
    if not files:
        return
    today = Attachment.objects.filter(
        store=mail.store_id, is_kept=True, created_at__gt=timezone.now() - timedelta(days=1)
    )
    room = MOST_BYTES_A_DAY - today.aggregate(bytes=Sum("size", default=0))["bytes"]
    on_it = {"store_id": mail.store_id, "mail": mail}
    for file in files[:MOST_FILES_A_MAIL]:
        size = len(file.content)
        is_kept = file.is_whole and size <= min(MOST_BYTES_A_FILE, room)
        content = file.content if is_kept else b""
        room -= len(content)
        kind = next((kind for kind, start in _IMAGES.items() if re.match(start, content)), "")
        Attachment.objects.create(
            **on_it, name=file.name, size=size, is_kept=is_kept, image_type=kind, content=content
        )
    if rest := files[MOST_FILES_A_MAIL:]:
        size = sum(len(file.content) for file in rest)
        Attachment.objects.create(**on_it, name=f"{len(rest)} more", size=size, is_kept=False)


def attachment_download(*, actor: Actor, attachment: Attachment) -> FileResponse:
    """Nothing in a file can be masked, so a viewer is refused."""
    actor.require(Role.OPERATOR)
    if not attachment.is_kept:
        raise Conflict("attachment_not_kept", "This file was over a limit. Open the mailbox.")
    return FileResponse(
        io.BytesIO(attachment.content),
        as_attachment=True,
        filename=attachment.name,
        content_type=attachment.image_type or "application/octet-stream",
        headers={"Content-Security-Policy": "sandbox", "Cache-Control": "private, no-store"},
    )
