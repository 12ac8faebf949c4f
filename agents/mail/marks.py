"""The two writes that every mail needs. The ORM took longer to build them than a mail to send."""

from django.db import connection
from django.utils import timezone

from agents.mail.models import Mail
from orders.connectors.outcomes import Done
from tenants.base.scope import current_tenant_id

_SENDING = (
    "UPDATE agents_mail SET status = 'sending', tried_at = %s "
    "WHERE id = %s AND tenant_id = %s AND status = 'waiting'"
)
_SENT = (
    "UPDATE agents_mail SET status = 'sent', reason = '', detail = '', due_at = NULL, "
    "reference = %s WHERE id = %s AND tenant_id = %s"
)


def mark_sending(mail: Mail) -> bool:
    """Returns False if it no longer waits, so only one worker can ever take a mail."""
    return _update(_SENDING, connection.ops.adapt_datetimefield_value(timezone.now()), mail)


def mark_sent(mail: Mail, done: Done) -> None:
    _update(_SENT, printable(done.reference, 200), mail)


def printable(text: str, length: int) -> str:
    """For text that comes from the other system."""
    return "".join(filter(str.isprintable, text))[:length]


def _update(statement: str, value: str | None, mail: Mail) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(statement, [value, mail.pk, current_tenant_id()])
        return bool(cursor.rowcount)
