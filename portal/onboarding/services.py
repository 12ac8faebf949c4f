"""Sets a shop up across all three apps: tenant, stores, policy and budgets."""

from collections.abc import Mapping
from decimal import Decimal
from itertools import chain, count
from typing import Any

from django.utils.text import slugify

from agents.controls import budgets, policy
from agents.controls.models import Purpose
from tenants.access.models import Member
from tenants.access.services import add_member
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store, Tenant, User
from tenants.accounts.queries import tenant_currencies
from tenants.audit.services import audited, record
from tenants.base.money import check_currency, to_minor
from tenants.base.scope import all_tenants, tenant_scope
from tenants.lifecycle import services as lifecycle


def set_up_shop(
    *, actor: Actor, name: str, owner: str, password: str = "", **settings: Any
) -> tuple[Member, bool]:
    """A tenant with one store and its owner. Also says whether the owner's login is new.

    With a password, the owner is leaving the demo, and takes its login's place as platform staff.
    """
    with all_tenants(), audited():
        stem = slugify(name)[:40].strip("-_") or "shop"
        taken = set(Tenant.objects.filter(slug__startswith=stem).values_list("slug", flat=True))
        slug = next(s for s in chain([stem], (f"{stem}-{n}" for n in count(2))) if s not in taken)
        tenant = set_up_tenant(actor=actor, slug=slug, name=name, stores={"main": name}, **settings)
        if password:
            user = User.objects.create_superuser(owner, password)
            record(actor, "login.changed", user, is_active=True, is_staff=True)
        with tenant_scope(tenant.pk):
            return add_member(actor=actor, email=owner, role=Role.OWNER)


def set_up_tenant(
    *,
    actor: Actor,
    slug: str,
    name: str,
    stores: Mapping[str, str],
    currency: str = "USD",
    timezone: str = "UTC",
    offer_budget: Decimal | str = "0",
    auto_approve_up_to: Decimal | str = "0",
    is_demo: bool = False,
) -> Tenant:
    """Creates the tenant in one transaction. `stores` maps each code to its name."""
    with all_tenants(), audited():
        tenant = lifecycle.create_tenant(
            actor=actor, slug=slug, name=name, currency=currency, timezone=timezone, is_demo=is_demo
        )
        with tenant_scope(tenant.pk):
            for code, store_name in stores.items():
                open_store(
                    actor=actor,
                    code=code,
                    name=store_name,
                    currency=tenant.currency,
                    timezone=tenant.timezone,
                    auto_approve_up_to=auto_approve_up_to,
                )
            budgets.set_limit(
                actor=actor,
                purpose=Purpose.OFFERS,
                currency=tenant.currency,
                limit_minor=to_minor(offer_budget, tenant.currency),
            )
    return tenant


def open_store(
    *,
    actor: Actor,
    code: str,
    name: str,
    currency: str,
    timezone: str,
    auto_approve_up_to: Decimal | str = "0",
) -> Store:
    with audited():
        currencies = tenant_currencies()
        store = lifecycle.add_store(
            actor=actor,
            code=code,
            name=name,
            currency=currency,
            timezone=timezone,
            auto_approve_up_to_minor=to_minor(auto_approve_up_to, check_currency(currency)),
        )
        if store.currency not in currencies:
            budgets.open_budgets(store.currency)
            policy.allow_currency(actor=actor, currency=store.currency)
    return store
