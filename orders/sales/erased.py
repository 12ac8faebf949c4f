"""Recognises erased shoppers in new data, from digests of what identified them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property

from orders.sales.links import every_store
from orders.sales.models import Customer, Erasure, Order
from orders.sales.rules import Contact
from tenants.accounts.models import Tenant
from tenants.base.scope import current_tenant_id
from tenants.database.bulk import any_of

ERASED = "[erased]"
_ALIAS = re.compile(r"erased-[0-9a-f]{12}")
_ADDRESS = re.compile(r"(?<![\w.%+-])[\w.%+-]+@[\w-]+(?:\.[\w-]+)+")


def is_erased(customer: Customer) -> bool:
    return bool(_ALIAS.fullmatch(customer.external_id or ""))


class Digests:
    """Hashes identifiers with a salt from the tenant, which a restore keeps, unlike SECRET_KEY."""

    def __init__(self, tenant_created_at: datetime | None = None) -> None:
        created_at = tenant_created_at or Tenant.objects.get(pk=current_tenant_id()).created_at
        self._salt = created_at.astimezone(UTC).isoformat(timespec="microseconds")

    def of(self, field: str, value: str, store_id: int = 0) -> str:
        """An id is hashed with its store, while an address or a number counts in every store."""
        text = f"{self._salt}|{field}|{store_id if field == 'external_id' else 0}|{value}"
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]

    def alias(self, customer_id: int) -> str:
        return f"erased-{self.of('record', str(customer_id))[:12]}"


class Erased:
    def __init__(self, erasures: Iterable[Erasure], customer_ids: Iterable[int] = ()) -> None:
        """`customer_ids` are records that are being erased, and do not have their alias yet."""
        self._digests, self._customer_ids = Digests(), list(customer_ids)
        self._aliases: set[str] = set()
        self._by_digest: defaultdict[str, dict[int, str]] = defaultdict(dict)
        self._has_own_record: dict[tuple[int, Contact], bool] = {}
        for erasure in erasures:
            self._aliases.add(erasure.alias)
            for digest in erasure.digests:
                self._by_digest[digest].setdefault(erasure.store_id, erasure.alias)

    @classmethod
    def stored(cls) -> "Erased | None":
        with every_store():
            erasures = list(Erasure.objects.order_by("pk"))
        return cls(erasures) if erasures else None

    def alias_for(self, store_id: int, contact: Contact, order_number: str = "") -> str:
        """Blank unless it is an erased shopper. A household may share a phone, so that alone
        decides only where there is nothing else."""
        if alias := self._find("external_id", contact.external_id, store_id):
            return alias
        if alias := self._orders.get((store_id, order_number), ""):
            return alias
        alias = self._find("email", contact.email, store_id)
        if not (contact.external_id or contact.email):
            alias = self._find("phone", contact.phone, store_id)
        return alias if alias and not self._is_someone_else(store_id, contact) else ""

    def redact(self, text: str) -> str:
        """Takes their e-mail addresses out of any text."""
        if "@" not in text:
            return text
        return _ADDRESS.sub(lambda m: ERASED if self._find("email", m[0].lower()) else m[0], text)

    def _find(self, field: str, value: str, store_id: int = 0) -> str:
        aliases = value and self._by_digest.get(self._digests.of(field, value, store_id))
        return (aliases.get(store_id) or next(iter(aliases.values()))) if aliases else ""

    def _is_someone_else(self, store_id: int, contact: Contact) -> bool:
        """Whether a record that was not erased has the contact's strongest identifier."""
        if (store_id, contact) not in self._has_own_record:
            name, value = next(pair for pair in contact._asdict().items() if pair[1])
            others = Customer.objects.filter(store_id=store_id, **{name: value})
            self._has_own_record[store_id, contact] = others.exclude(
                pk__in=self._customer_ids
            ).exists()
        return self._has_own_record[store_id, contact]

    @cached_property
    def _orders(self) -> dict[tuple[int, str], str]:
        aliases = {pk: self._digests.alias(pk) for pk in self._customer_ids}
        stores = {store_id for by_store in self._by_digest.values() for store_id in by_store}
        records = Customer.objects.filter(any_of("external_id", self._aliases), store__in=stores)
        aliases |= {pk: str(alias) for pk, alias in records.values_list("pk", "external_id")}
        orders = Order.objects.filter(any_of("customer_id", aliases))
        return {
            (store_id, number): aliases[customer_id]
            for store_id, number, customer_id in orders.values_list("store", "number", "customer")
        }
