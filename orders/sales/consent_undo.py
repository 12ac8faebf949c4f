"""What reverting an import does to consent. Its yeses go, and a no stays with its giver."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import F, Q, QuerySet

from orders.sales.consent import refresh_consent
from orders.sales.customer_book import CustomerBook
from orders.sales.models import ConsentEvent
from orders.sales.rules import Consent, Contact
from tenants.database.bulk import any_of, delete_rows, update_rows

# A carried no is a copy that was made when the import changed an address. The original stays.
WITHDRAWN_ON_REVERT = Q(value=Consent.YES) | Q(is_carried=True)


def withdraw(store_id: int, events: QuerySet[ConsentEvent]) -> None:
    affected = list(events.values_list("customer_id", "email"))
    delete_rows(events)
    refresh_consent(store_id, [pk for pk, _ in affected], [email for _, email in affected])


def return_opt_outs(
    store_id: int,
    customer_ids: Collection[int],
    undone: Collection[UUID],
    renamed: Collection[int] = (),
) -> None:
    """Moves each no that a reverted import left on these records to the address that gave it.

    A record that is left with no address keeps the no, since it may well be their own, unless it
    is among those that the import had also `renamed`.
    """
    strays = (
        ConsentEvent.objects.filter(any_of("customer_id", customer_ids), is_carried=False)
        .filter(Q(import_id__in=undone) | Q(by_address=True))
        .exclude(email="")
        .exclude(email=F("customer__email"))
        .filter(~Q(customer__email="") | Q(any_of("customer_id", renamed)))
    )
    addresses = dict(strays.values_list("pk", "email"))
    book = CustomerBook(store_id, None, [Contact(email=email) for email in addresses.values()])
    holders = {pk: book.find_or_create(Contact(email=email)) for pk, email in addresses.items()}
    book.save()
    moves = [(pk, holder.id, True) for pk, holder in holders.items()]
    update_rows(ConsentEvent, ["customer_id", "by_address"], moves)
    refresh_consent(store_id, customer_ids, addresses.values())
