"""Base models whose every query and write is confined to the current scope."""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, ClassVar, Self, TypeVar

from django.core.exceptions import EmptyResultSet, FullResultSet, ValidationError
from django.db import models
from django.db.models.sql import Query
from django.utils import timezone

from tenants.base.refusals import Forbidden, NotFound
from tenants.base.scope import ScopeError, current_scope
from tenants.database.single_row import Statements

M = TypeVar("M", bound="TenantModel")


class _InTenant(models.Lookup):
    """Reads the scope when the query runs, so a queryset can safely be built at import time."""

    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        tenant_id = current_scope().tenant_id
        if tenant_id is None:
            raise FullResultSet
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = %s", [*params, tenant_id]


class _InStores(models.Lookup):
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        store_ids = current_scope().store_ids
        if store_ids is None:
            raise FullResultSet
        if not store_ids:
            raise EmptyResultSet
        column, params = self.process_lhs(compiler, connection)
        return f"{column} IN ({', '.join(['%s'] * len(store_ids))})", [*params, *store_ids]


def in_stores(field: str) -> models.Lookup:
    """A filter for rows whose store in `field` is within the scope."""
    return _InStores(models.F(field), True)


class ScopedQuerySet(models.QuerySet[M]):
    def bulk_create(self, objs: Iterable[M], *args: Any, **kwargs: Any) -> list[M]:
        objs = list(objs)
        for obj in objs:
            obj.confine_to_scope()
        return super().bulk_create(objs, *args, **kwargs)

    def update(self, **kwargs: Any) -> int:
        if kwargs.keys() & {"tenant", "tenant_id", "store", "store_id"}:
            raise ScopeError("Rows cannot be moved to another tenant or store.")
        return super().update(**kwargs)

    def raw(self, *args: Any, **kwargs: Any) -> Any:
        raise ScopeError("Raw SQL is not confined to the scope.")

    def all(self) -> Self:
        """The copy shares what `find` compiles, so a view's queryset is compiled only once."""
        copy = super().all()
        copy._statements = self._statements
        return copy

    def find(self, pk: Any) -> M:
        """Looks up an id from outside. A malformed id, or another tenant's, is not found."""
        with suppress(ValidationError, ValueError, TypeError, OverflowError):
            if record := self.one_with(self.model._meta.pk.name, pk):
                return record
        name = self.model._meta.verbose_name
        raise NotFound("not_found", f"There is no such {name}. Check the id.")

    def one_with(self, unique_column: str, value: Any) -> M | None:
        record: M | None = self._statements.read(self, unique_column, value)
        return record

    @cached_property
    def _statements(self) -> Statements:
        return Statements()


@cache
def _scoped_query(model: type["TenantModel"]) -> Query:
    """Built once for each model, since copying a query is much quicker than filtering one."""
    query = Query(model)
    query.add_q(models.Q(_InTenant(models.F("tenant_id"), True)))
    if model.store_field:
        reach = models.Q(in_stores(model.store_field))
        if issubclass(model, SharedModel):
            reach |= models.Q(store=None)
        query.add_q(reach)
    return query


class ScopedManager(models.Manager[M]):
    def get_queryset(self) -> ScopedQuerySet[M]:
        return ScopedQuerySet(self.model, _scoped_query(self.model).chain(), self._db)

    def find(self, pk: Any) -> M:
        return self.get_queryset().find(pk)


class TenantModel(models.Model):
    # There is no constraint, since it would slow bulk loads and the scope supplies the value.
    tenant = models.ForeignKey(
        "tenants.Tenant",
        models.DO_NOTHING,
        related_name="+",
        editable=False,
        db_constraint=False,
        db_index=False,
    )

    # The column that store limits apply to. Rows where it is null need access to every store.
    store_field: ClassVar[str | None] = None

    objects: ClassVar[ScopedManager[Self]] = ScopedManager()

    class Meta:
        abstract = True
        # Django's own look-ups, such as following a foreign key, are scoped too.
        base_manager_name = "objects"

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.confine_to_scope()
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        self.confine_to_scope()
        return super().delete(*args, **kwargs)

    def confine_to_scope(self) -> None:
        scope, name = current_scope(), self._meta.verbose_name
        if scope.tenant_id is not None:
            self.tenant_id = self.tenant_id or scope.tenant_id
            if self.tenant_id != scope.tenant_id:
                raise ScopeError(f"This {name} belongs to another tenant.")
        if (
            self.store_field
            and scope.store_ids is not None
            and getattr(self, self.store_field) not in scope.store_ids
        ):
            raise ScopeError(f"This {name} belongs to a store outside the scope.")
        for related in self._state.fields_cache.values():
            if isinstance(related, TenantModel) and related.tenant_id != self.tenant_id:
                raise ScopeError(f"This {name} refers to a row of another tenant.")


class StoreModel(TenantModel):
    store = models.ForeignKey("tenants.Store", models.PROTECT, related_name="+")

    store_field: ClassVar[str | None] = "store_id"

    class Meta:
        abstract = True


class SharedModel(TenantModel):
    """A row with no store applies to every store. Changing it needs access to them all."""

    store = models.ForeignKey("tenants.Store", models.PROTECT, null=True, related_name="+")

    store_field: ClassVar[str | None] = "store_id"

    class Meta:
        abstract = True

    @property
    def is_in_reach(self) -> bool:
        allowed = current_scope().store_ids
        return allowed is None or self.store_id in allowed

    @staticmethod
    def require_reach(store: models.Model | None) -> None:
        allowed = current_scope().store_ids
        if allowed is not None and (store is None or store.pk not in allowed):
            raise Forbidden(
                "denied_scope",
                "This affects stores besides yours. Choose one of your own, "
                "or ask someone who has access to all.",
            )


class BulkStoreModel(TenantModel):
    """The base of tables that are loaded in bulk, where every index and check slows the load."""

    store = models.ForeignKey(
        "tenants.Store", models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )

    store_field: ClassVar[str | None] = "store_id"
    # The foreign keys that PostgreSQL checks, together with their tenant.
    checked_relations: ClassVar[tuple[str, ...]] = ("store",)

    class Meta:
        abstract = True


class Document(models.Model):
    """A record with a public id. The id is random, so it does not reveal how many there are."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField("created", default=timezone.now, editable=False)

    class Meta:
        abstract = True
