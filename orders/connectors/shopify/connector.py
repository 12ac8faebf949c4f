from collections.abc import Callable, Mapping, Sequence
from functools import partial

from orders.connectors.base import Remark, RemoteConnector
from orders.connectors.instructions import (
    ALL_ACTIONS,
    ApplyTag,
    Cancellation,
    Exchange,
    Instruction,
    IssueCoupon,
    Item,
    Refund,
)
from orders.connectors.outcomes import Finding, NotSent, Outcome, Refused, Unknown
from orders.connectors.shopify import cancellations, exchanges, installation, marketing, refunds
from orders.connectors.shopify.client import Client
from orders.connectors.shopify.failures import Declined, Failure, Unavailable
from orders.connectors.shopify.form import ShopifyForm
from orders.connectors.shopify.source import ShopifySource
from orders.connectors.signals import sync_wanted
from tenants.base.outbound import NOT_ATTEMPTED

# None of these says anything against the item, so none uses up one of its tries.
_NOT_ITS_TURN = ("throttled", "credentials_refused", *NOT_ATTEMPTED)


class ShopifyConnector(RemoteConnector):
    kind = "shopify"
    label = "Shopify"
    summary = "Reads orders, customers and products from your shop, and acts in it."
    form = ShopifyForm
    source = ShopifySource
    actions = ALL_ACTIONS
    batch_size = 20
    reads_tags = True

    @property
    def address(self) -> str:
        return str(self.connection.settings["shop"])

    def check(self) -> list[Remark]:
        return installation.check(Client(self.connection))

    def perform(self, instruction: Instruction, items: Sequence[Item]) -> Mapping[int, Outcome]:
        try:
            send = _sender(Client(self.connection), instruction, items)
        except Failure as failure:
            return dict.fromkeys((item.receipt_id for item in items), _outcome(failure))
        outcomes: dict[int, Outcome] = {}
        halted: NotSent | None = None
        for item in items:
            try:
                outcomes[item.receipt_id] = halted or send(item)
            except Failure as failure:
                outcome = outcomes[item.receipt_id] = _outcome(failure)
                if isinstance(outcome, NotSent):
                    halted = NotSent(outcome.reason, outcome.retry_in, tried=False)
        if not isinstance(instruction, ApplyTag | IssueCoupon):
            sync_wanted.send(type(self), connection=self.connection)
        return outcomes

    def look_up(self, instruction: Instruction, items: Sequence[Item]) -> Mapping[int, Finding]:
        findings: dict[int, Finding] = {}
        try:
            find = _finder(Client(self.connection), instruction, items)
            for item in items:
                findings[item.receipt_id] = find(item)
        except Failure as failure:
            for item in items:
                unread = Unknown(failure.reason, failure.detail, item.reference)
                findings.setdefault(item.receipt_id, unread)
        return findings


def _sender(
    client: Client, instruction: Instruction, items: Sequence[Item]
) -> Callable[[Item], Outcome]:
    match instruction:
        case Refund():
            return partial(refunds.create_refund, client, instruction)
        case Exchange():
            return partial(exchanges.create_exchange, client, instruction)
        case Cancellation():
            return partial(cancellations.cancel_order, client, instruction)
        case IssueCoupon():
            installation.read_installation(client)  # A discount is in the shop's own currency.
            recipients = marketing.find_recipients(client, items)
            return partial(marketing.create_code, client, instruction, recipients)
    return partial(marketing.add_tag, client, instruction, marketing.find_recipients(client, items))


def _finder(
    client: Client, instruction: Instruction, items: Sequence[Item]
) -> Callable[[Item], Finding]:
    match instruction:
        case Refund():
            return partial(refunds.find_refund, client, instruction)
        case Exchange():
            return partial(exchanges.find_exchange, client, instruction)
        case Cancellation():
            return partial(cancellations.find_cancellation, client, instruction)
        case IssueCoupon():
            return partial(marketing.find_code, client)
    return partial(marketing.find_tag, instruction, marketing.find_recipients(client, items))


def _outcome(failure: Failure) -> Outcome:
    if isinstance(failure, Unavailable):
        return NotSent(failure.reason, failure.retry_in, tried=failure.reason not in _NOT_ITS_TURN)
    if isinstance(failure, Declined):
        return Refused(failure.reason, failure.detail)
    return Unknown(failure.reason, failure.detail)
