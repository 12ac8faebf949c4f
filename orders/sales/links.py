"""Adds and removes links, and keeps people and their summaries in step. Use the sales lock.

A person's records may lie in stores that the caller cannot see, so these ignore store limits.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager

from orders.sales.models import Customer, Link, LinkedRecord
from orders.sales.signals import links_changed
from orders.sales.summaries import rebuild_summaries
from tenants.base.scope import current_tenant_id, tenant_scope
from tenants.database.bulk import any_of, delete_rows, insert_rows

Pair = tuple[int, int]  # two customer ids, the lower one first


class People:
    """Which records are one person, as links are added in memory."""

    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self._groups: dict[int, set[int]] = {}
        for pair in pairs:
            self.join(*pair)

    def records_of(self, customer_id: int) -> set[int]:
        return self._groups.get(customer_id) or {customer_id}

    def join(self, one: int, other: int) -> None:
        small, large = sorted((self.records_of(one), self.records_of(other)), key=len)
        if small is not large:
            large |= small
            self._groups.update(dict.fromkeys((*small, one, other), large))

    @property
    def linked_ids(self) -> set[int]:
        return set(self._groups)


def every_store() -> AbstractContextManager[None]:
    return tenant_scope(current_tenant_id())


def people_around(customer_ids: Collection[int]) -> People:
    """The people that these records belong to, with all of their other records."""
    with every_store():
        known = LinkedRecord.objects.filter(any_of("customer_id", customer_ids))
        persons = set(known.values_list("person", flat=True))
        records = LinkedRecord.objects.filter(any_of("person", persons))
        return People(records.values_list("person", "customer_id"))


def add_links(pairs: Collection[Pair]) -> None:
    insert_rows(Link, ("left_id", "right_id"), sorted(pairs))
    _regroup({pk for pair in pairs for pk in pair})


def remove_link(pair: Pair) -> None:
    delete_rows(Link.objects.filter(left_id=pair[0], right_id=pair[1]))
    _regroup(pair)


def drop_links(customer_ids: Collection[int]) -> None:
    """Unlinks records that are about to be deleted. Others linked only through them come apart."""
    if linked := people_around(customer_ids).linked_ids.intersection(customer_ids):
        for side in ("left_id", "right_id"):
            delete_rows(Link.objects.filter(any_of(side, linked)))
        _regroup(linked)


def _regroup(customer_ids: Collection[int]) -> None:
    ids = people_around(customer_ids).linked_ids.union(customer_ids)
    with every_store():
        people = People(Link.objects.filter(any_of("left_id", ids)).values_list("left", "right"))
        customers = Customer.objects.filter(any_of("id", ids)).order_by("pk")
        leads: dict[tuple[int, int], int] = {}
        by_store = defaultdict(list)
        rows = []
        for pk, store_id in customers.values_list("pk", "store_id"):
            by_store[store_id].append(pk)
            if len(records := people.records_of(pk)) > 1:
                person = min(records)
                rows.append((pk, store_id, person, leads.setdefault((person, store_id), pk)))
        delete_rows(LinkedRecord.objects.filter(any_of("customer_id", ids)))
        insert_rows(LinkedRecord, ("customer_id", "store_id", "person", "lead_id"), rows)
        for store_id, some in by_store.items():
            rebuild_summaries(store_id, some)
        links_changed.send(Link, store_ids=list(by_store))
