"""One signed request for each item. Each is logged first, so a crash leaves one item in doubt."""

import json
import time
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from orders.connectors.base import Handler, Remark
from orders.connectors.instructions import CODE_USED, VOID_CODE, Instruction, Item
from orders.connectors.mail import SEND_MAIL, MailConnector
from orders.connectors.models import ConnectionRole
from orders.connectors.outcomes import (
    Absent,
    Done,
    Finding,
    NotSent,
    Outcome,
    Refused,
    Repeatable,
    Unknown,
)
from orders.connectors.queries import customers_of
from orders.connectors.upkeep import pause_connection
from orders.connectors.webhook.events import (
    CHEAP_TO_REPEAT,
    EVENTS,
    LOOK_UP,
    MAIL,
    TEST,
    event_data,
)
from orders.connectors.webhook.forms import WebhookForm
from orders.connectors.webhook.models import DELIVERIES_KEPT_FOR, WebhookDelivery
from orders.connectors.webhook.replies import outcome_of, reason_to_pause, says_used
from orders.connectors.webhook.signing import new_signing_secret, signed_headers
from tenants.base import outbound
from tenants.database.bulk import any_of

Logged = WebhookDelivery.Status
_EVENT_OF = {**EVENTS, SEND_MAIL: MAIL}
_LOGGED_AS = {
    Done: Logged.ACCEPTED,
    Refused: Logged.REFUSED,
    NotSent: Logged.FAILED,
    Unknown: Logged.UNKNOWN,
}
_SUMMARIES: dict[str, str] = {
    ConnectionRole.MAIL: (
        "Sends each person's finished mail to an address of yours, which delivers it."
    ),
    ConnectionRole.EVENTS: (
        "Tells a system of yours of waiting proposals, finished work, results, failed syncs and "
        "support replies."
    ),
}
_FAULTS = {
    "address_not_allowed": "The address is on a private network, or does not use HTTPS.",
    "unreachable": "Nothing answers at that address.",
    "tls_failed": "The receiver's certificate could not be verified.",
    "no_reply": "The request was sent, but no whole reply came within ten seconds.",
    "reply_too_large": "The reply was too large.",
}


class WebhookConnector(MailConnector):
    kind = "webhook"
    label = "Webhook"
    summary = "Sends each tag, coupon, refund, exchange or cancellation to an address of yours."
    form = WebhookForm
    roles = (ConnectionRole.SHOP, ConnectionRole.MAIL, ConnectionRole.EVENTS)
    batch_size = 20
    required_secrets = ("url", "signing_secret")

    @property
    def supported_actions(self) -> list[str]:
        """Only those that the owner has ticked, so a receiver is never sent a kind that is new."""
        if self._is_for_mail:
            return [SEND_MAIL]
        return [
            kind for kind in self.connection.settings.get("actions", ()) if kind in self.handlers
        ]

    @classmethod
    def summary_as(cls, role: str) -> str:
        return _SUMMARIES.get(role, cls.summary)

    @classmethod
    def generate_secrets(cls) -> dict[str, str]:
        return {"signing_secret": new_signing_secret()}

    @property
    def address(self) -> str:
        return str(self.connection.settings["origin"])

    def _send_all(self, instruction: Instruction, items: Sequence[Item]) -> Mapping[int, Outcome]:
        customers, earlier = customers_of(items), self._deliveries(items)
        outcomes: dict[int, Outcome] = {}
        rest: NotSent | None = None
        for item in items:
            if rest:
                outcomes[item.receipt_id] = rest
                continue
            data = event_data(self.store, instruction, item, customers.get(item.customer_id))
            first_sent = min((each.created_at for each in earlier[item.key]), default=None)
            outcome, reply = self._post(_EVENT_OF[instruction.kind], item.key, data, first_sent)
            if isinstance(outcome, Unknown) and self._after_lost_reply == "person":
                outcome = replace(outcome, final=True)
            if instruction.kind == VOID_CODE and reply and says_used(reply):
                outcome = Refused(CODE_USED)
            outcomes[item.receipt_id] = outcome
            if reply and (reason := reason_to_pause(reply)):
                pause_connection(self.connection, reason)
                rest = NotSent(reason, tried=False)
            elif isinstance(outcome, NotSent) and not reply:
                rest = outcome  # Whatever stopped this item would stop the others too.
            elif isinstance(outcome, NotSent) and outcome.retry_in:
                rest = replace(outcome, tried=False)
        return outcomes

    def _find_all(self, instruction: Instruction, items: Sequence[Item]) -> Mapping[int, Finding]:
        earlier = self._deliveries(items)
        return {item.receipt_id: self._find(item, earlier[item.key]) for item in items}

    handlers = dict.fromkeys(_EVENT_OF, Handler(_send_all, _find_all))

    def send_event(self, type: str, key: str, data: Mapping[str, Any], at: datetime) -> Outcome:
        outcome, reply = self._post(type, key, {"id": key, "store": self.store.code, **data}, at)
        if reply and (reason := reason_to_pause(reply)):
            pause_connection(self.connection, reason)
        return outcome

    def check(self) -> list[Remark]:
        test_id = f"test_{uuid.uuid4().hex}"
        outcome, reply = self._post(TEST, test_id, {"id": test_id, "store": self.store.code})
        if not isinstance(outcome, Done):
            fault = _FAULTS.get(outcome.reason, "The test event was not accepted.")
            if reply:
                advice = ", and redirects are not followed" * (300 <= reply.status < 400)
                fault = f"The receiver answered {reply.status}. Only 2xx is success{advice}."
            return [Remark("error", outcome.reason, fault)]
        remarks = [Remark("ok", "accepted", "The receiver accepted a signed test event.")]
        if self._after_lost_reply == "ask":
            if isinstance(self._ask(f"never_sent_{uuid.uuid4().hex}"), Absent):
                remarks.append(Remark("ok", "looks_up", "It answers look-ups."))
            else:
                advice = 'It must answer {"applied": false} to a look-up of an id never sent.'
                remarks.append(Remark("warning", "no_look_up", advice))
        return remarks + self.warnings_about_links() if self._is_for_mail else remarks

    @property
    def _is_for_mail(self) -> bool:
        return self.connection.role == ConnectionRole.MAIL

    @property
    def _after_lost_reply(self) -> str:
        return str(self.connection.settings.get("after_lost_reply", ""))

    def _deliveries(self, items: Sequence[Item]) -> dict[str, list[WebhookDelivery]]:
        keys = any_of("webhook_id", [item.key for item in items])
        by_key = defaultdict(list)
        for delivery in WebhookDelivery.objects.filter(keys, connection=self.connection):
            by_key[delivery.webhook_id].append(delivery)
        return by_key

    def _find(self, item: Item, deliveries: Sequence[WebhookDelivery]) -> Finding:
        if any(each.status == Logged.ACCEPTED for each in deliveries):
            return Done()
        in_doubt = [each for each in deliveries if each.status in (Logged.SENDING, Logged.UNKNOWN)]
        if not in_doubt:
            # The log is kept for as long as a shop's item is open, but not so for a mail.
            is_old = item.sent_at and item.sent_at < timezone.now() - DELIVERIES_KEPT_FOR
            if is_old and self._is_for_mail:
                return Unknown("log_expired", final=True)
            return Absent()
        if any(each.origin != self.address for each in in_doubt):
            return Unknown("address_changed", final=True)
        match self._after_lost_reply:
            case "ask":
                return self._ask(item.key)
            case "resend":
                return Repeatable()
        return Unknown(in_doubt[-1].reason or "worker_lost", final=True)

    def _ask(self, key: str) -> Finding:
        data = {"id": key, "store": self.store.code}
        outcome, reply = self._post(LOOK_UP, f"lookup_{uuid.uuid4().hex}", data)
        body = reply.json() if reply and isinstance(outcome, Done) else None
        applied = body.get("applied") if isinstance(body, dict) else None
        if applied is True and isinstance(outcome, Done):
            return outcome
        return Absent() if applied is False else Unknown("look_up_failed")

    @sensitive_variables()
    def _post(
        self, event: str, webhook_id: str, data: Mapping[str, Any], at: datetime | None = None
    ) -> tuple[Outcome, outbound.Reply | None]:
        if outbound.seconds_left() <= 0:
            return NotSent(outbound.OUT_OF_TIME, tried=False), None
        secrets, now = self.connection.secrets(), timezone.now()
        payload = {"type": event, "timestamp": at or now, "data": data}
        body = json.dumps(payload, cls=DjangoJSONEncoder)
        headers = signed_headers(secrets, webhook_id, body)
        delivery = WebhookDelivery.objects.create(
            store=self.store,
            connection=self.connection,
            webhook_id=webhook_id,
            event=event,
            origin=self.address,
            created_at=now,
        )
        began, reply = time.monotonic(), None
        outcome: Outcome
        try:
            reply = outbound.request("POST", secrets["url"], body=body.encode(), headers=headers)
            outcome = outcome_of(reply, costly_to_repeat=event not in CHEAP_TO_REPEAT)
            reason = f"http_{reply.status}"
        except outbound.NotDelivered as error:
            reason = error.reason
            outcome = NotSent(reason, tried=reason not in outbound.NOT_ATTEMPTED)
        except outbound.ReplyLost as error:
            outcome, reason = Unknown(error.reason), error.reason
        WebhookDelivery.objects.filter(pk=delivery.pk).update(
            status=_LOGGED_AS[type(outcome)],
            reason=reason,
            milliseconds=round((time.monotonic() - began) * 1000),
        )
        return outcome, reply
