"""Records one customer's yes or no, for an operator or an integration."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from orders.sales.consent import Record, apply_consent
from orders.sales.consent_rules import ConsentKind, Statement, end_of_day
from orders.sales.customer_book import CustomerBook
from orders.sales.erased import Erased, is_erased
from orders.sales.models import Customer
from orders.sales.rules import Consent, Contact
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, invalid
from tenants.database.locks import Lock

# How far another system's clock may run ahead of ours.
_CLOCK_SKEW = timedelta(minutes=5)


def record_consent(
    *,
    actor: Actor,
    store: Store,
    email: str,
    consent: str,
    source: str,
    at: datetime | None = None,
    customer: Customer | None = None,
) -> tuple[list[Customer], str | None]:
    """Returns the records with the address, and why a yes was not applied, if it was not.

    An address that no record has gets one. Give `customer` when the caller knows the record, which
    may have no address.
    """
    actor.require(Role.OPERATOR)
    with audited(Lock.SALES):
        now = timezone.now()
        said = _statement(consent, source, at, now)._replace(by_address=customer is None)
        if customer:
            customer.refresh_from_db()
            email = customer.email
        _require_not_erased(store, email, customer)
        ids = _records_with(store, email) if email else []
        if customer and not ids:
            ids = [customer.pk]
        outcome = apply_consent(
            store.pk,
            [Record(pk, email) for pk in ids],
            [(pk, said) for pk in ids],
            import_id=None,
            now=now,
        )
        records = list(Customer.objects.filter(pk__in=ids).order_by("pk"))
        record(actor, "consent.recorded", customer or records[0], consent=consent)
    return records, next(iter(outcome.not_applied), None)


def _statement(consent: str, source: str, at: datetime | None, now: datetime) -> Statement:
    if consent == Consent.NO:
        at = min(at or now, now)
        kind = ConsentKind.UNSUBSCRIBE.value
        return Statement(consent, kind, at.astimezone(UTC), source, holds_until=end_of_day(at))
    if at is None:
        return Statement(consent, ConsentKind.CORRECTION.value, now, source)
    if at > now + _CLOCK_SKEW:
        raise invalid("at: a yes cannot be dated in the future.")
    return Statement(consent, ConsentKind.ANSWER.value, min(at, now).astimezone(UTC), source)


def _require_not_erased(store: Store, email: str, customer: Customer | None) -> None:
    if customer:
        was_erased = is_erased(customer)
    else:
        erased = Erased.stored()
        was_erased = bool(erased and erased.alias_for(store.pk, Contact(email=email)))
    if was_erased:
        raise Conflict(
            "already_erased",
            "This shopper has been erased. They get no offers, and nothing is stored about them.",
        )


def _records_with(store: Store, email: str) -> list[int]:
    contact = Contact(email=email)
    book = CustomerBook(store.pk, None, [contact])
    book.find_or_create(contact)
    book.save()
    return list(Customer.objects.filter(store=store, email=email).values_list("pk", flat=True))
