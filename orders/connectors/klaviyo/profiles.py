"""What Klaviyo's profiles say about consent to marketing by e-mail."""

import json
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from pydantic import AwareDatetime, BaseModel

from orders.connectors.klaviyo.client import Client, Listing

# They are sent in a URL, whose length is limited.
ADDRESSES_A_REQUEST = 50


class _Suppression(BaseModel):
    timestamp: AwareDatetime


class _Marketing(BaseModel):
    can_receive_email_marketing: bool
    consent: str
    consent_timestamp: AwareDatetime | None = None
    last_updated: AwareDatetime | None = None
    suppression: list[_Suppression] | None = None


class _Email(BaseModel):
    marketing: _Marketing | None = None


class _Subscriptions(BaseModel):
    email: _Email | None = None


class Answer(NamedTuple):
    is_yes: bool
    at: datetime | None


class Profile(BaseModel):
    email: str | None = None
    updated: AwareDatetime | None = None
    # It is required, so that a reply without it is never taken to mean "no opt-out".
    subscriptions: _Subscriptions | None

    @property
    def address(self) -> str:
        return (self.email or "").lower()

    @property
    def answer(self) -> Answer | None:
        """None for someone who was never asked. A suppression outweighs a subscription."""
        channel = self.subscriptions.email if self.subscriptions else None
        if not channel or not (said := channel.marketing):
            return None
        if (
            said.suppression
            or said.consent == "UNSUBSCRIBED"
            or not said.can_receive_email_marketing
        ):
            # The no still stands, so it is dated no earlier than any subscription.
            times = [each.timestamp for each in said.suppression or ()] + [said.consent_timestamp]
            return Answer(
                False, max(filter(None, times), default=said.last_updated or self.updated)
            )
        return Answer(True, said.consent_timestamp) if said.consent == "SUBSCRIBED" else None


def read_profiles(client: Client, cursor: str | None = None, **query: str) -> Listing[Profile]:
    query |= {
        "additional-fields[profile]": "subscriptions",
        "fields[profile]": "email,updated,subscriptions",
        "page[size]": "100",
    }
    return client.read("profiles", Listing[Profile], query, cursor)


def profiles_at(client: Client, addresses: Collection[str]) -> Listing[Profile]:
    """Takes at most `ADDRESSES_A_REQUEST`. An address has one profile, so they fit on a page."""
    listed = json.dumps(sorted(addresses), ensure_ascii=False, separators=(",", ":"))
    return read_profiles(client, filter=f"any(email,{listed})")
