"""What tenants and stores are called. A name is for people, and a slug or a code never changes."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from tenants.accounts.models import Tenant
from tenants.base.refusals import invalid

LONGEST_NAME = 100


def clean_name(name: str) -> str:
    """A name goes into the headers of mails, so it is kept to one line."""
    name = " ".join(name.split())
    if not 1 <= len(name) <= LONGEST_NAME or "\0" in name:
        raise invalid(f"name: give 1 to {LONGEST_NAME} characters.")
    return name


def name_key(name: str) -> str:
    """Is equal for names that differ only in case or spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def namesakes(name: str, among: Iterable[Tenant]) -> list[Tenant]:
    """`among` must hold only tenants that whoever is told may see."""
    return [tenant for tenant in among if name_key(tenant.name) == name_key(name)]


def told_apart(tenants: Iterable[Tenant]) -> list[Tenant]:
    """Has those that share a name with another of them show their slug beside it."""
    tenants = list(tenants)
    uses = Counter(name_key(tenant.name) for tenant in tenants)
    for tenant in tenants:
        tenant.shows_slug = uses[name_key(tenant.name)] > 1
    return tenants
