from tenants.accounts.models import Store, Tenant
from tenants.base.refusals import Forbidden
from tenants.base.scope import current_tenant_id


def current_tenant() -> Tenant:
    return Tenant.objects.get(pk=current_tenant_id())


def store_by_code(code: str) -> Store:
    """Gives the same refusal for a store that is out of scope as for one that does not exist."""
    stores = {store.code.casefold(): store for store in Store.objects.all()}
    try:
        return stores[code.strip().casefold()]
    except KeyError:
        codes = ", ".join(store.code for store in stores.values())
        raise Forbidden(
            "denied_scope", f"You have no access to a store with that code. Use one of: {codes}."
        ) from None


def tenant_currencies() -> list[str]:
    return sorted(set(Store.objects.values_list("currency", flat=True)))
