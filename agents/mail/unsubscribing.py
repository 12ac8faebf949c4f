"""Takes an address off a store's mail: by a shopper's click, or because it takes no mail."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from agents.mail.links import Link
from agents.mail.models import Mail, Mailing
from orders.sales.consent import Record, apply_consent
from orders.sales.consent_rules import ConsentKind, Statement
from orders.sales.erased import is_erased
from orders.sales.models import ConsentEvent, Customer
from orders.sales.rules import Consent
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import NotFound
from tenants.database.locks import Lock

BY_LINK, BY_BOUNCE = "unsubscribe link", "address refused by its mail server"
SHOPPER = Actor("shopper", Role.VIEWER)
_SAME_CLICK = timedelta(minutes=1)


def unsubscribe(link: Link) -> None:
    """The link is the authority. It may be used any number of times, and during a write-stop."""
    customer_id, address = _addressee(link)
    with audited(Lock.SALES):
        customer = Customer.objects.filter(pk=customer_id, store=link.store).first()
        if customer and is_erased(customer):
            return  # They get no mail, and nothing may be stored about them.
        if not (customer and address):
            raise NotFound("unknown_link", "This link is not one that we know.")
        _opt_out(SHOPPER, customer, address, BY_LINK)
        mail = Mail.objects.filter(pk=link.mail_id, customer=customer, address=address).first()
        if mail and not mail.unsubscribed_at:
            Mail.objects.filter(pk=mail.pk).update(unsubscribed_at=timezone.now())
            Mailing.objects.filter(pk=mail.mailing_id).update(unsubscribed=F("unsubscribed") + 1)


def suppress(mail: Mail) -> None:
    """Call it under the audit and sales locks. A record that has a new address by now is spared."""
    if customer := Customer.objects.filter(pk=mail.customer_id, email=mail.address).first():
        _opt_out(WORKER, customer, mail.address, BY_BOUNCE)


def _addressee(link: Link) -> tuple[int, str]:
    """The record and the address that were mailed. The address is blank if no record has it.

    After an erasure or a restore, the record that the link names may not have it while another
    does. Only then are all the store's addresses read.
    """
    mail = Mail.objects.filter(pk=link.mail_id, customer=link.customer_id)
    records = Customer.objects.filter(store=link.store).values_list("pk", "email")
    named = records.filter(pk=link.customer_id)
    for rows in (mail.values_list("customer", "address"), named, records):
        if found := [row for row in rows.iterator() if link.was_sent_to(row[1])]:
            return found[0]
    return link.customer_id, ""


def _opt_out(actor: Actor, customer: Customer, address: str, source: str) -> None:
    """The no covers the address that was mailed, and the one that the customer has now.

    A repeat is stored too, since it must outrank a yes from between the two that is imported later.
    """
    now = timezone.now()
    said_before = ConsentEvent.objects.filter(customer=customer, source=source, email=address)
    if customer.consent == Consent.NO and said_before.filter(at__gt=now - _SAME_CLICK).exists():
        return
    noes = [
        (customer.pk, Statement(Consent.NO.value, ConsentKind.UNSUBSCRIBE.value, now, source, each))
        for each in sorted({address, customer.email} - {""})
    ]
    apply_consent(
        customer.store_id, [Record(customer.pk, customer.email)], noes, import_id=None, now=now
    )
    record(actor, "consent.recorded", customer, consent=Consent.NO.value, source=source)
