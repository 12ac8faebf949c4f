"""Two small connectors: a mailing list that is read, and a help desk that is only connected."""

from datetime import timedelta
from typing import ClassVar

from django.utils import timezone

from orders.connectors.base import Remark, RemoteConnector
from orders.connectors.forms import SecretField, SettingsForm
from orders.connectors.models import ConnectionRole
from orders.connectors.source import CursorRejected, Page, Record, Source

PAGE_SIZE = 2


class MailingList:
    """The outside system. Its cursors hold until `forget_cursors`."""

    def __init__(self):
        self.members, self.cursors, self.faults, self.asked = {}, {}, {}, []

    def set(self, email, consent, ago=timedelta()):
        at = timezone.now() - ago
        row = {"customer_id": f"list-{email}", "email": email, "consent": consent, "consent_at": at}
        self.members[email] = Record(email, at, [row])

    def forget_cursors(self):
        self.cursors.clear()

    def page(self, since, cursor):
        self.asked.append(cursor)
        if fault := self.faults.pop(len(self.asked), None):
            raise fault
        if cursor and cursor not in self.cursors:
            raise CursorRejected("cursor_expired", "The list no longer knows that page.")
        changed = [each for each in self.members.values() if not since or each.updated_at >= since]
        changed.sort(key=lambda each: each.updated_at)
        start = self.cursors.get(cursor, 0)
        following = f"after {start + PAGE_SIZE}" if start + PAGE_SIZE < len(changed) else None
        if following:
            self.cursors[following] = start + PAGE_SIZE
        return Page(changed[start : start + PAGE_SIZE], following)


class ListSource(Source):
    feeds: ClassVar = {"members": "customers"}
    sends_hints = True
    remote: MailingList

    def start(self):
        pass

    def page(self, feed, since, cursor):
        return self.remote.page(since, cursor)

    @classmethod
    def hint_id(cls, connection, headers, body):
        return headers["X-Id"] if headers.get("X-Key") == connection.secrets()["key"] else None


class KeyForm(SettingsForm):
    key = SecretField()


class DeskConnector(RemoteConnector):
    kind = "desk"
    label = "Desk"
    summary = "Answers shoppers."
    form = KeyForm
    roles = (ConnectionRole.SUPPORT,)
    address = "toy.example.test"

    def check(self):
        return [Remark("ok", "connected", "Reached it.")]


class ListConnector(DeskConnector):
    kind = "letters"
    label = "Letters"
    summary = "Reads who has subscribed."
    roles = (ConnectionRole.MAIL,)
    source = ListSource
