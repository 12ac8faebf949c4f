"""What a member may read in their tenant. Its site, the portfolio and the monthly report use it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone

from tenants.access.models import Member
from tenants.accounts.actors import Role
from tenants.accounts.models import User
from tenants.base.scope import tenant_scope
from tenants.database.masking import masked


def lacks_second_factor(member: Member, user: User) -> bool:
    """If so, the tenant must show its member nothing but how to set one up."""
    return member.tenant.requires_second_factor and not user.has_second_factor


@contextmanager
def entered_as(member: Member) -> Iterator[None]:
    """Enters the member's tenant and stores, with their role's masks and the tenant's time zone."""
    with (
        tenant_scope(member.tenant_id, member.store_ids),
        masked(not member.actor.has(Role.OPERATOR)),
        timezone.override(member.tenant.zone),
    ):
        yield
