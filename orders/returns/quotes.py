"""A shop's own amount for a refund, kept when it differs from ours so that a person can choose."""

from collections.abc import Collection

from django.db import transaction
from django.utils import timezone

from orders.returns.models import Claim, RefundQuote
from tenants.accounts.models import Store


def quotes_of(store: Store, order_number: str) -> dict[frozenset[str], int]:
    """By the names of the units that would be refunded."""
    quotes = RefundQuote.objects.filter(store=store, order_number=order_number)
    return {frozenset(quote.units): quote.amount_minor for quote in quotes}


def save_quote(store: Store, order_number: str, units: Collection[str], amount_minor: int) -> None:
    with transaction.atomic():
        RefundQuote.objects.update_or_create(
            store=store,
            order_number=order_number,
            units=sorted(units),
            defaults={"amount_minor": amount_minor, "quoted_at": timezone.now()},
        )


def was_approved_knowing(
    store: Store, order_number: str, units: Collection[str], amount_minor: int
) -> bool:
    """A refund cannot be approved after a quote unless its proposal shows the quote's amount."""
    order = {"store": store, "order_number": order_number}
    quotes = RefundQuote.objects.filter(**order, units=sorted(units), amount_minor=amount_minor)
    claims = Claim.objects.filter(**order, units__name__in=units)
    return any(claims.filter(created_at__gte=quote.quoted_at).exists() for quote in quotes)
