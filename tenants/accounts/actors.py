"""Who is acting. Every service that changes something takes an actor and checks its role."""

from dataclasses import dataclass

from django.db import models

from tenants.base.refusals import Forbidden
from tenants.base.scope import current_scope


class Role(models.TextChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    APPROVER = "approver"
    OWNER = "owner"


@dataclass(frozen=True)
class Actor:
    name: str  # "user:7" or a part of the system; never a contact detail
    role: Role
    user_id: int | None = None
    via: str = ""  # the key or the agent run that acted for the user

    @classmethod
    def for_user(cls, user_id: int, role: str, via: str = "") -> "Actor":
        return cls(f"user:{user_id}", Role(role), user_id, via)

    def has(self, role: Role) -> bool:
        return Role.values.index(self.role) >= Role.values.index(role)

    def require(self, role: Role) -> None:
        if not self.has(role):
            raise Forbidden(
                "forbidden",
                f"This needs the {role} role, and yours is {self.role}. Ask an owner.",
            )

    def manages_tenant(self) -> bool:
        return self.has(Role.OWNER) and current_scope().store_ids is None

    def require_manager(self) -> None:
        """Members, policy and budgets span every store, so a limited owner cannot change them."""
        self.require(Role.OWNER)
        if not self.manages_tenant():
            raise Forbidden(
                "denied_scope", "This affects every store. Ask an owner who has access to all."
            )


COMMAND_LINE = Actor("command line", Role.OWNER)
WORKER = Actor("worker", Role.OPERATOR)
