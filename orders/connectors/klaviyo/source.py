"""Reads subscriptions and suppressions back, for the addresses that the store already has.

A profile never becomes a customer, since every sign-up would then count in the store's segments.
So the profile of someone who is not yet a customer is passed over, and is looked up once they are.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from time import sleep
from typing import ClassVar

from django.db.models import Q
from django.utils import timezone

from orders.connectors.failures import Failure, Unavailable
from orders.connectors.klaviyo.client import KEY_FAULTS, REJECTED, Client, Listing, explain
from orders.connectors.klaviyo.profiles import (
    ADDRESSES_A_REQUEST,
    Profile,
    profiles_at,
    read_profiles,
)
from orders.connectors.source import CursorRejected, Page, Record, Source
from orders.connectors.upkeep import pause_connection
from orders.imports.models import Import
from orders.sales.models import Customer, CustomerChange
from tenants.base.refusals import Refusal
from tenants.database.bulk import any_of

# The time by which each list is filtered and sorted. Klaviyo does not promise that a suppression
# changes a profile's `updated`.
_CHANGED_AT = {
    "suppressions": "subscriptions.email.marketing.suppression.timestamp",
    "profiles": "updated",
}
_NEW_CUSTOMERS = "new customers"
_LONGEST_WAIT = 60


class KlaviyoSource(Source):
    feeds: ClassVar = dict.fromkeys((*_CHANGED_AT, _NEW_CUSTOMERS), "customers")

    def start(self) -> None:
        self._client = Client(self.connection)
        self._customers = Customer.objects.filter(store=self.connection.store).exclude(email="")

    def page(self, feed: str, since: datetime | None, cursor: str | None) -> Page:
        if feed == _NEW_CUSTOMERS:
            return self._new_customers(since or self.connection.created_at, int(cursor or 0))
        field, after = _CHANGED_AT[feed], (since or datetime(2000, 1, 1, tzinfo=UTC))
        changed = f"greater-than({field},{after.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ})"
        found = self._read(lambda: read_profiles(self._client, cursor, filter=changed, sort=field))
        return Page(self._records(found), found.next_cursor)

    def _new_customers(self, since: datetime, after_id: int) -> Page:
        """The profiles of those whom an import has added or changed. The cursor is an id."""
        recent = Import.objects.filter(Q(finished_at__gte=since) | Q(finished_at=None))
        if not (imports := list(recent.values_list("pk", flat=True))):
            return Page([])
        changed = CustomerChange.objects.filter(import_id__in=imports).values("customer_id")
        customers = self._customers.filter(Q(import_id__in=imports) | Q(pk__in=changed))
        following = customers.filter(pk__gt=after_id).order_by("pk").values_list("pk", "email")
        if not (addresses := dict(following[:ADDRESSES_A_REQUEST])):
            return Page([])
        found = self._read(lambda: profiles_at(self._client, set(addresses.values())))
        return Page(self._records(found), str(max(addresses)))

    def _records(self, found: Listing[Profile]) -> list[Record]:
        addresses = any_of("email", [each.attributes.address for each in found.data])
        known = set(self._customers.filter(addresses).values_list("email", flat=True))
        records = []
        for each in found.data:
            address, answer = each.attributes.address, each.attributes.answer
            if answer and address in known:
                row: dict[str, object] = {
                    "email": address,
                    "consent": "yes" if answer.is_yes else "unsubscribed",
                    "consent_at": answer.at and answer.at.isoformat(),
                }
                # The time of reading stands in for that of the change, which Klaviyo may not give.
                records.append(Record(each.id, timezone.now(), [row]))
        return records

    def _read(self, request: Callable[[], Listing[Profile]]) -> Listing[Profile]:
        try:
            return self._within_rate_limit(request)
        except Failure as failure:
            if failure.reason in KEY_FAULTS.values():
                pause_connection(self.connection, failure.reason, explain(failure))
            refusal = CursorRejected if failure.reason == REJECTED else Refusal
            raise refusal(failure.reason, explain(failure)) from None

    def _within_rate_limit(self, request: Callable[[], Listing[Profile]]) -> Listing[Profile]:
        self.keep_alive()
        try:
            return request()
        except Unavailable as failure:
            if not 0 < failure.retry_in <= _LONGEST_WAIT:
                raise
            for _ in range(round(failure.retry_in)):
                sleep(1)
                self.keep_alive()
        return request()
