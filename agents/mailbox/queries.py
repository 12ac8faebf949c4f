from django.db.models import Prefetch, QuerySet

from agents.mailbox.models import Attachment, ReceivedMail


def received_mails() -> QuerySet[ReceivedMail]:
    """Those that are in the inbox, with their attachments but without the files' content."""
    listed = Prefetch("attachments", Attachment.objects.defer("content"))
    return ReceivedMail.objects.exclude(message=None).prefetch_related(listed)
