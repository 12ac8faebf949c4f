"""Tracks which tenant and stores the running code may touch. With no scope, it may touch none."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


class ScopeError(RuntimeError):
    """A programming error: tenant data was reached with no scope, or from the wrong one."""


@dataclass(frozen=True)
class Scope:
    tenant_id: int | None  # None only inside all_tenants()
    store_ids: frozenset[int] | None = None  # None: every store


_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)


@contextmanager
def _enter(scope: Scope | None) -> Iterator[None]:
    token = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(token)


def tenant_scope(
    tenant_id: int, store_ids: Iterable[int] | None = None
) -> AbstractContextManager[None]:
    if not isinstance(tenant_id, int):
        raise ScopeError(f"A scope needs a tenant's id, not {tenant_id!r}.")
    return _enter(Scope(tenant_id, None if store_ids is None else frozenset(store_ids)))


def all_tenants() -> AbstractContextManager[None]:
    """Lifts the scope for the platform's work: sign-in, the sweeper, migrations, the staff site."""
    return _enter(Scope(tenant_id=None))


def scope_or_none() -> Scope | None:
    return _scope.get()


def current_scope() -> Scope:
    scope = _scope.get()
    if scope is None:
        raise ScopeError("No tenant is in scope. Use `with tenant_scope(tenant.pk):`.")
    return scope


def current_tenant_id() -> int:
    tenant_id = current_scope().tenant_id
    if tenant_id is None:
        raise ScopeError("This needs one tenant in scope, not all of them.")
    return tenant_id
