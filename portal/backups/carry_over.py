"""Keeps the erasures and opt-outs of the data that a restore replaces.

They are read before the old tables are dropped, and applied once the restored ones are migrated.
In between they wait in a file, so that a restore which was interrupted still finds them when it
is run again. A store is recognised by its code and its tenant's slug.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db.models import Q
from django.utils import timezone
from pydantic import BaseModel

from orders.sales.consent import apply_consent
from orders.sales.consent_rules import ConsentKind, Statement
from orders.sales.customer_book import CustomerBook
from orders.sales.erased import Digests, is_erased
from orders.sales.models import ConsentEvent, Customer, Erasure
from orders.sales.rules import Consent, Contact
from portal.backups import database
from portal.backups.archive import new_file
from portal.privacy.erasure import erase_again
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store
from tenants.audit.services import audited
from tenants.base.scope import tenant_scope
from tenants.database.bulk import batches
from tenants.database.locks import Lock

_BATCH = 2000


class _Erasure(BaseModel):
    alias: str
    digests: list[str]
    erased_at: datetime


class _StoreWishes(BaseModel):
    tenant: str
    code: str
    # These two fields are part of the salt of the erasures' digests.
    tenant_created_at: datetime
    store_id: int
    erasures: list[_Erasure]
    answers: list[tuple[Contact, Statement]]


class CarryOver(BaseModel):
    stores: list[_StoreWishes] = []
    # An erasure's alias is made from a customer's id, so no new customer may be given that id.
    last_customer_id: int = 0

    @classmethod
    def waiting(cls) -> "CarryOver":
        """Reads what an interrupted restore left to carry over, if anything."""
        return cls.model_validate_json(_path().read_bytes()) if _path().exists() else cls()

    def read_database(self) -> None:
        self.stores += map(_wishes_of, Store.objects.select_related("tenant"))
        self.last_customer_id = max(self.last_customer_id, database.last_id(Customer))

    def save(self) -> None:
        with new_file(_path(), overwrite=True) as file:
            file.write(self.model_dump_json().encode())

    def apply(self, actor: Actor) -> dict[str, int]:
        """Applies the erasures and opt-outs, and counts those that were kept and not kept."""
        if self.last_customer_id > database.last_id(Customer):
            database.continue_ids(Customer, self.last_customer_id)
        counts = Counter(erasures_kept=0, opt_outs_kept=0, not_kept=0)
        for wishes in self.stores:
            store = Store.objects.filter(tenant__slug=wishes.tenant, code=wishes.code).first()
            if store is None:
                opted_out = {contact for contact, said in wishes.answers if said.is_no}
                counts["not_kept"] += len(wishes.erasures) + len(opted_out)
                continue
            with tenant_scope(store.tenant_id):
                counts.update(_keep_erasures(actor, store, wishes))
                counts["opt_outs_kept"] += _keep_opt_outs(store, wishes)
        _path().unlink(missing_ok=True)
        return dict(counts)


def _path() -> Path:
    return Path(settings.COUNTERFOIL_HOME, "unfinished-restore.json")


def _wishes_of(store: Store) -> _StoreWishes:
    erasures = Erasure.objects.filter(store=store).values(*_Erasure.model_fields)
    return _StoreWishes(
        tenant=store.tenant.slug,
        code=store.code,
        tenant_created_at=store.tenant.created_at,
        store_id=store.pk,
        erasures=[_Erasure(**erasure) for erasure in erasures],
        answers=list(_answers_of(store)),
    )


def _answers_of(store: Store) -> Iterator[tuple[Contact, Statement]]:
    """Returns every no, and the yeses of people with a no, who may have subscribed again."""
    events = ConsentEvent.objects.filter(store=store)
    noes = events.filter(value=Consent.NO)
    covered = Q(customer__in=noes.values("customer"))
    covered |= Q(customer__email__in=noes.exclude(email="").values("email"))
    for event in events.filter(covered).select_related("customer").order_by("pk").iterator():
        if not is_erased(customer := event.customer):
            said = Statement(*(getattr(event, name) for name in Statement._fields))
            if said.kind == ConsentKind.CORRECTION:
                # If it were stored as a correction again, it would also override the later noes.
                said = said._replace(kind=ConsentKind.ANSWER.value)
            contact = Contact(customer.external_id or "", customer.email, customer.phone)
            yield contact, said if said.is_no else said._replace(email=customer.email)


def _keep_opt_outs(store: Store, wishes: _StoreWishes) -> int:
    """Returns how many more records now say no. It creates any that the backup lacks."""
    opted_out = Customer.objects.filter(store=store, consent=Consent.NO)
    before = set(opted_out.values_list("pk", flat=True))
    for answers in batches(wishes.answers, _BATCH):
        with audited(Lock.SALES):
            book = CustomerBook(store.pk, None, [contact for contact, _ in answers])
            entries = [(book.find_or_create(contact), said) for contact, said in answers]
            book.save()
            statements = [(entry.id, said) for entry, said in entries if entry.id]
            records = book.consent_records()
            apply_consent(store.pk, records, statements, import_id=None, now=timezone.now())
    return len(set(opted_out.values_list("pk", flat=True)) - before)


def _keep_erasures(actor: Actor, store: Store, wishes: _StoreWishes) -> dict[str, int]:
    known = set(Erasure.objects.values_list("alias", flat=True))
    if not (missing := [erasure for erasure in wishes.erasures if erasure.alias not in known]):
        return {}
    found = _records_of(missing, store, wishes)
    # A tenant that was set up anew has another salt, so it cannot use the old digests.
    is_same = (store.tenant.created_at, store.pk) == (wishes.tenant_created_at, wishes.store_id)
    erasures = [Erasure(store=store, **dict(erasure)) for erasure in missing] if is_same else []
    erase_again(actor=actor, customer_ids=list(found), erasures=erasures)
    kept = len(missing) if is_same else len(set(found.values()))
    return {"erasures_kept": kept, "not_kept": len(missing) - kept}


def _records_of(erasures: list[_Erasure], store: Store, wishes: _StoreWishes) -> dict[int, str]:
    """Finds the restored records that had been erased, with their aliases.

    A matching address or phone alone is not enough, since a record that was not erased may share
    it.
    """
    digests = Digests(wishes.tenant_created_at)
    by_alias = {erasure.alias: set(erasure.digests) for erasure in erasures}
    by_digest = {digest: erasure.alias for erasure in erasures for digest in erasure.digests}
    found = {}
    records = Customer.objects.filter(store=store).values_list("pk", *Contact._fields)
    for pk, *contact in records.iterator():
        own = [
            digests.of(field, value or "", wishes.store_id)
            for field, value in zip(Contact._fields, contact, strict=True)
        ]
        if by_alias.get(alias := digests.alias(pk), set()).intersection(own):
            found[pk] = alias
        elif own[0] in by_digest:
            found[pk] = by_digest[own[0]]
    return found
