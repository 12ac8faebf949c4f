"""Records the tags and coupons that customers have got. Each write is safe to repeat."""

import re
from collections.abc import Collection, Mapping
from datetime import date

from django.utils import timezone

from orders.sales.models import Coupon, CustomerTag, Order
from orders.sales.rules import Status
from tenants.accounts.models import Store
from tenants.database.bulk import any_of, insert_rows
from tenants.database.locks import Lock, locked


def tagged(customer_ids: Collection[int], tag: str) -> set[int]:
    tags = CustomerTag.objects.filter(any_of("customer_id", customer_ids), tag=tag)
    return set(tags.values_list("customer_id", flat=True))


def add_tag(store: Store, customer_ids: Collection[int], tag: str) -> None:
    with locked(Lock.SALES):
        rows = [(pk,) for pk in sorted(set(customer_ids) - tagged(customer_ids, tag))]
        insert_rows(
            CustomerTag,
            ["customer_id"],
            rows,
            store_id=store.pk,
            tag=tag,
            applied_at=timezone.now(),
        )


def coupon_holders(store: Store, codes: Collection[str]) -> dict[str, int]:
    coupons = Coupon.objects.filter(any_of("code", codes), store=store)
    return dict(coupons.values_list("code", "customer_id"))


def add_coupons(
    store: Store,
    holders: Mapping[str, int],
    *,
    kind: str,
    amount_minor: int,
    percent: int | None,
    minimum_minor: int,
    expires_on: date,
) -> set[str]:
    """`holders` maps each code to its customer. Returns the codes that someone else has."""
    with locked(Lock.SALES):
        existing = coupon_holders(store, holders)
        insert_rows(
            Coupon,
            ["code", "customer_id"],
            [holder for holder in holders.items() if holder[0] not in existing],
            store_id=store.pk,
            kind=kind,
            amount_minor=amount_minor,
            percent=percent,
            minimum_minor=minimum_minor,
            currency=store.currency,
            issued_at=timezone.now(),
            expires_on=expires_on,
        )
    return {code for code, customer_id in existing.items() if holders[code] != customer_id}


def codes_in(cell: str) -> list[str]:
    """One order may list several discount codes."""
    return re.split(r"[\s,;|]+", cell.upper())


def codes_used(store: Store) -> set[str]:
    """Every discount code on the store's orders, but for those cancelled or left out."""
    counted = Order.objects.filter(store=store, left_out="").exclude(status=Status.CANCELLED)
    cells = counted.exclude(discount_code="")
    return {
        code
        for cell in cells.values_list("discount_code", flat=True).distinct()
        for code in codes_in(cell)
    }


def void_coupons(store: Store, codes: Collection[str]) -> None:
    Coupon.objects.filter(any_of("code", codes), store=store).update(voided_at=timezone.now())


def reinstate_coupons(store: Store, codes: Collection[str]) -> None:
    Coupon.objects.filter(any_of("code", codes), store=store).update(voided_at=None)


def voided_coupons(store: Store, codes: Collection[str]) -> dict[str, int]:
    """Those of the codes that have been voided, each with its customer."""
    coupons = Coupon.objects.filter(any_of("code", codes), store=store).exclude(voided_at=None)
    return dict(coupons.values_list("code", "customer_id"))
