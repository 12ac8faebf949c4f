"""Reads a store's linked records as one person. Each expression is for a query on customers."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db.models import BigIntegerField, Case, Exists, F, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact

from orders.sales.models import Customer, LinkedRecord
from orders.sales.rules import Consent
from tenants.accounts.models import Store
from tenants.database.bulk import any_of
from tenants.database.masking import unmasked

IS_LINKED = Q(linked__isnull=False)
# True of exactly one of each person's records in a store.
# Written with OR, PostgreSQL expects it of one record in 200, and then joins row by row.
IS_LEAD = Q(Case(When(linked__lead__lt=F("pk"), then=False), default=True))


def lead_id(path: str = "") -> Coalesce:
    """Returns the expression that identifies a person. From orders, the path is `customer__`."""
    return Coalesce(F(f"{path}linked__lead_id"), F(f"{path}id"), output_field=BigIntegerField())


def same_person(path: str = "") -> QuerySet[LinkedRecord]:
    """For a subquery: the person's records in the store. Empty for a record with no link."""
    return LinkedRecord.objects.filter(lead=OuterRef(f"{path}linked__lead"))


def has_any(rows: QuerySet[Any], path: str = "customer") -> Q:
    """Tests whether any of `rows` is the person's, in a query on leads or their summaries."""
    linked = LinkedRecord.objects.filter(lead=OuterRef("pk"))
    of_linked = linked.filter(Exists(rows.filter(**{path: OuterRef("pk")})))
    return Q(Exists(rows.filter(**{path: OuterRef("pk")}))) | Q(Exists(of_linked))


def per_person(rows: QuerySet[Any], aggregate: Any) -> Case:
    """An aggregate over those of `rows` that are the person's. For a query on leads."""

    def over(whose: str) -> Subquery:
        theirs = rows.filter(**{whose: OuterRef("pk")}).order_by().values(whose)
        return Subquery(theirs.annotate(value=aggregate).values("value"))

    return Case(When(IS_LINKED, then=over("customer__linked__lead")), default=over("customer"))


def may_be_contacted(path: str = "") -> Q:
    """The record has its own yes, and the person has no record in the store that says no."""
    refusals = same_person(path).filter(customer__consent=Consent.NO)
    unopposed = Q(**{f"{path}linked__isnull": True}) | ~Q(Exists(refusals))
    return Q(**{f"{path}consent": Consent.YES}) & unopposed


def person_consents() -> Q:
    """One of the person's records has a yes, and none has a no."""
    # In the alphabet, no comes before yes.
    answers = same_person().exclude(customer__consent=Consent.UNKNOWN).order_by("customer__consent")
    theirs = Coalesce(Subquery(answers.values("customer__consent")[:1]), "consent")
    return Q(Exact(Case(When(IS_LINKED, then=theirs), default="consent"), Consent.YES.value))


def contact_id() -> Case:
    """The record that stands for the person in a snapshot: their oldest with a yes, if any."""
    willing = same_person().filter(customer__consent=Consent.YES).order_by("customer_id")
    whole = BigIntegerField()
    oldest = Coalesce(Subquery(willing.values("customer_id")[:1]), F("pk"), output_field=whole)
    return Case(When(IS_LINKED, then=oldest), default=F("pk"), output_field=whole)


def leads_of(customer_ids: Collection[int]) -> dict[int, int]:
    """Maps each of these records that is linked to its lead."""
    linked = LinkedRecord.objects.filter(any_of("customer_id", customer_ids))
    return dict(linked.values_list("customer_id", "lead_id"))


def one_for_each_person(customer_ids: Sequence[int], served: Collection[int] = ()) -> list[int]:
    """Leaves out each record whose person is in `served`, or has an earlier record here."""
    return _first_of_each(customer_ids, served, leads_of([*served, *customer_ids]))


def one_for_each_address(customer_ids: Sequence[int], served: Collection[int] = ()) -> list[int]:
    """Keeps one record for each e-mail address, and every record that has none."""
    return _first_of_each(customer_ids, served, _addresses_of([*served, *customer_ids]))


@unmasked()
def with_links_and_addresses(store: Store, customer_ids: Collection[int]) -> set[int]:
    """These records, and all others of the store that a message to the same people could reach."""
    ids = {*customer_ids, *linked_in_store(customer_ids)}
    sharing = Customer.objects.filter(any_of("email", _addresses_of(ids).values()), store=store)
    others = set(sharing.values_list("pk", flat=True)) - ids
    return ids | others | linked_in_store(others)


def linked_in_store(customer_ids: Collection[int]) -> set[int]:
    """Every record of the people that these belong to, for those who are linked."""
    theirs = LinkedRecord.objects.filter(any_of("lead_id", set(leads_of(customer_ids).values())))
    return set(theirs.values_list("customer_id", flat=True))


def _addresses_of(customer_ids: Collection[int]) -> dict[int, str]:
    records = Customer.objects.filter(any_of("id", customer_ids)).exclude(email="")
    return dict(records.values_list("pk", "email"))


def _first_of_each(
    customer_ids: Sequence[int], served: Collection[int], keys: Mapping[int, int | str]
) -> list[int]:
    """A record that has no key is its own."""
    seen = {keys.get(pk, pk) for pk in served}
    kept = []
    for pk in customer_ids:
        if (key := keys.get(pk, pk)) not in seen:
            seen.add(key)
            kept.append(pk)
    return kept
