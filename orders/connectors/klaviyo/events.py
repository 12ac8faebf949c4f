"""One event for each person. It sends no mail by itself: a flow on its metric does."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from orders.connectors.failures import Declined, Failure, InDoubt, Unavailable
from orders.connectors.instructions import Instruction, Item
from orders.connectors.klaviyo.client import KEY_FAULTS, REJECTED, Client, explain
from orders.connectors.klaviyo.flows import METRIC, NEEDS_A_FLOW, live_flows
from orders.connectors.klaviyo.profiles import profiles_at
from orders.connectors.mail import NO_CONSENT, Mail, MailConnector
from orders.connectors.outcomes import Done, Finding, NotSent, Outcome, Refused, Repeatable, Unknown
from orders.connectors.upkeep import pause_connection
from orders.sales.consent_services import record_consent
from tenants.accounts.actors import WORKER
from tenants.base import outbound
from tenants.base.refusals import Conflict

_SECONDS_AFTER_AN_OUTAGE = 15


def send_events(
    connector: MailConnector, instruction: Instruction, items: Sequence[Item]
) -> Mapping[int, Outcome]:
    client, mails = Client(connector.connection), instruction.mails
    outcomes: dict[int, Outcome] = {}
    try:
        # Klaviyo accepts an event that no flow acts on, and every mail would then count as sent.
        if any(item.customer_id for item in items) and live_flows(client) == []:
            pause_connection(connector.connection, "no_flow", NEEDS_A_FLOW)
            return {item.receipt_id: NotSent("no_flow", tried=False) for item in items}
        for item in _opted_out(client, mails, items):
            outcomes[item.receipt_id] = Refused(NO_CONSENT)
        for item in items:
            if item.receipt_id not in outcomes:
                mail = mails[item.receipt_id]
                event = _event(mail, connector.store.code, {"email": mail.to}, unique_id=item.key)
                outcomes[item.receipt_id] = _send(client, event)
    except Failure as failure:
        first, rest = _unsent(client, failure)
        for place, item in enumerate([each for each in items if each.receipt_id not in outcomes]):
            outcomes[item.receipt_id] = rest if place else first
    return outcomes


def find_events(_: MailConnector, __: Instruction, items: Sequence[Item]) -> Mapping[int, Finding]:
    """Of a profile's events with one `unique_id`, Klaviyo records only the first."""
    return {item.receipt_id: Repeatable() for item in items}


def create_metric(client: Client) -> None:
    """A metric exists only once it has an event. A backfilled one triggers no flow."""
    sample = Mail(to="", subject="Sample", text="Sample", code="SAMPLE-CODE", offer="10% off")
    nobody = {"external_id": "counterfoil-check"}
    event = _event(sample, client.connection.store.code, nobody, unique_id="check", backfill=True)
    client.create("events", event)


def _opted_out(client: Client, mails: Mapping[int, Mail], items: Sequence[Item]) -> list[Item]:
    """Asks Klaviyo now, since the last sync may be minutes old, and stores each no."""
    addresses = {item: mails[item.receipt_id].to.lower() for item in items}
    profiles = profiles_at(client, set(addresses.values())).data
    answers = {each.attributes.address: each.attributes.answer for each in profiles}
    opted_out = []
    for item, address in addresses.items():
        if (answer := answers.get(address)) and not answer.is_yes:
            opted_out.append(item)
            if item.customer_id:  # A test mail must not make a customer.
                with suppress(Conflict):  # They have just been erased.
                    record_consent(
                        actor=WORKER,
                        store=client.connection.store,
                        email=address,
                        consent="no",
                        source="Klaviyo",
                        at=answer.at,
                    )
    return opted_out


def _send(client: Client, event: Mapping[str, Any]) -> Outcome:
    try:
        client.create("events", event)
    except InDoubt as failure:
        return Unknown(failure.reason)
    except Declined as failure:
        if failure.reason != "invalid_address":
            raise
        return Refused(failure.reason, failure.detail)
    return Done()


def _unsent(client: Client, failure: Failure) -> tuple[NotSent, NotSent]:
    """The outcome of the item that met this failure, and that of the items after it."""
    reason, wait = failure.reason, 0.0
    if reason in (*KEY_FAULTS.values(), REJECTED):
        pause_connection(client.connection, reason, explain(failure))
        # Klaviyo may object to this one event. If so, it must not be first in line for ever.
        was_tried = reason == REJECTED
    elif isinstance(failure, Unavailable) and failure.retry_in:
        was_tried, wait = False, failure.retry_in
    elif was_tried := reason not in outbound.NOT_ATTEMPTED:
        wait = _SECONDS_AFTER_AN_OUTAGE
    return NotSent(reason, wait, tried=was_tried), NotSent(reason, wait, tried=False)


def _event(mail: Mail, store: str, profile: Mapping[str, str], **more: object) -> dict[str, Any]:
    """`profile` holds only an identifier, since Klaviyo would store anything else on it."""
    properties = {
        "store": store,
        "campaign": mail.campaign,
        "arm": mail.arm,
        "code": mail.code,
        "offer": mail.offer,
        "expires_on": mail.expires_on.isoformat() if mail.expires_on else "",
        "first_name": mail.first_name,
        "subject": mail.subject,
        "$extra": {"text": mail.text, "unsubscribe_url": mail.unsubscribe_url},
    }
    return {
        "type": "event",
        "attributes": {
            **more,
            "metric": {"data": {"type": "metric", "attributes": {"name": METRIC}}},
            "profile": {"data": {"type": "profile", "attributes": profile}},
            "properties": properties,
        },
    }
