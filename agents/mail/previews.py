"""Shows a mail to the people who run the shop: before it is proposed, and on its receipt."""

import time
import uuid
from dataclasses import replace

from agents.actions.base import CampaignAction
from agents.actions.codes import DiscountCode
from agents.actions.message import Message
from agents.controls.write_stop import require_writes
from agents.mail.links import SAMPLE_TOKEN, unsubscribe_url
from agents.mail.models import Mail
from agents.mail.rendering import Template, offer_in_words, templates_of
from orders.connectors.instructions import Instruction, Item
from orders.connectors.mail import SEND_MAIL
from orders.connectors.mail import Mail as OutgoingMail
from orders.connectors.models import Connection, ConnectionRole
from orders.connectors.outcomes import Done, Refused, Unknown
from orders.connectors.queries import connection_of
from orders.connectors.registry import mail_connector_of
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store, User
from tenants.audit.services import record
from tenants.base.outbound import sending_until
from tenants.base.rates import Rate
from tenants.base.refusals import Conflict, Refusal
from tenants.jobs.leases import SENDING_TIME

SAMPLE_NAME, SAMPLE_CODE = "Alex Morgan", "SAMPLE-CODE"
_TEST_MAILS = Rate("test mails", 20, 3600)


class TooManyTests(Refusal):
    status = 429


def preview(
    *, store: Store, message: Message, offer: CampaignAction | None, name: str = SAMPLE_NAME
) -> OutgoingMail:
    """The mail as a shopper with this name would get it today, with a code that does not work."""
    has_code = isinstance(offer, DiscountCode)
    if message.needs_an_offer and not has_code:
        raise Refusal("needs_an_offer", "The message names a code or an offer, and there is none.")
    postal_address = _postal_address(connection_of(store, ConnectionRole.MAIL))
    words = offer_in_words(offer, store.currency, connection_of(store))
    return Template(store, message, words, postal_address).render(
        to="",
        name=name,
        code=SAMPLE_CODE if has_code else "",
        expires_on=offer.expires_on(store.today()) if offer else None,
        unsubscribe=unsubscribe_url(SAMPLE_TOKEN),
    )


def send_test_mail(
    *, actor: Actor, store: Store, message: Message, offer: CampaignAction | None
) -> str:
    """Sends the preview to the actor's own address, which it returns. Call it in no transaction."""
    actor.require(Role.OPERATOR)
    sample = preview(store=store, message=message, offer=offer)
    if not actor.user_id:
        raise Refusal("no_own_address", "A test mail goes to the person who is signed in.")
    if not (connection := connection_of(store, ConnectionRole.MAIL)):
        raise Conflict("no_mail_connection", "Ask an owner to add a mail connection first.")
    require_writes()
    connector = mail_connector_of(connection)
    if fault := connector.reason_to_hold():
        raise Conflict("connection_paused", f"The mail connection is paused ({fault}). Check it.")
    if wait := _TEST_MAILS.spend(actor.user_id):
        raise TooManyTests("rate_limited", f"That is enough test mails. Try again in {wait} s.")

    address = User.objects.get(pk=actor.user_id).email
    mail = replace(sample, to=address, subject=f"[Test] {sample.subject}", campaign="Test")
    item = Item(0, None, mail.code, f"test_{uuid.uuid4().hex}")
    record(actor, "mail.tested", connection)
    with sending_until(time.time() + SENDING_TIME.total_seconds()):
        outcome = connector.perform(Instruction(kind=SEND_MAIL, mails={0: mail}), [item])[0]
    if isinstance(outcome, Unknown):
        raise Conflict("test_mail_unknown", "No reply came. Look in your inbox before you retry.")
    if not isinstance(outcome, Done):
        words = f" {outcome.detail}" if isinstance(outcome, Refused) and outcome.detail else ""
        raise Conflict("test_mail_not_sent", f"It was not sent ({outcome.reason}).{words}")
    return address


def as_written(mail: Mail) -> OutgoingMail:
    """Renders a stored mail again. Its link is the sample, so that reading it opts nobody out."""
    mailing, receipt = mail.mailing, mail.receipt
    templates = templates_of(mailing.execution, _postal_address(mailing.connection))
    return templates[receipt.arm].render(
        to=mail.address or mail.customer.email,
        name=mail.customer.name,
        code=receipt.code,
        expires_on=receipt.expires_on,
        unsubscribe=unsubscribe_url(SAMPLE_TOKEN),
    )


def _postal_address(connection: Connection | None) -> str:
    return mail_connector_of(connection).postal_address if connection else ""
