"""Who is acting. Every service that changes something takes an actor and checks its role."""

from dataclasses import dataclass
from datetime import datetime

from django.db import models

from tenants.base.refusals import Forbidden
from tenants.base.scope import current_scope


class Role(models.TextChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    APPROVER = "approver"
    OWNER = "owner"


_RANKS = {role: rank for rank, role in enumerate(Role)}


@dataclass(frozen=True)
class Actor:
    name: str  # "user:7" or a part of the system; never a contact detail
    role: Role
    user_id: int | None = None
    via: str = ""  # the key or the agent run that acted for the user
    expires_at: datetime | None = None  # that of the key

    @classmethod
    def for_user(cls, user_id: int, role: str, via: str = "") -> "Actor":
        return cls(f"user:{user_id}", Role(role), user_id, via)

    def has(self, role: Role) -> bool:
        """An owner's own powers span every store, so one who is limited to some lacks them."""
        return self._ranks_as(role) and (role != Role.OWNER or current_scope().store_ids is None)

    def require(self, role: Role) -> None:
        if not self._ranks_as(role):
            raise Forbidden(
                "forbidden",
                f"This needs the {role} role, and yours is {self.role}. Ask an owner.",
            )
        if not self.has(role):
            raise Forbidden("denied_scope", "This needs an owner who has access to every store.")

    def require_lasting(self, until: datetime | None = None) -> None:
        """Refuses to give access that would outlast the actor's own. None means for good."""
        if self.expires_at and not (until and until <= self.expires_at):
            raise Forbidden(
                "outlasts_key",
                f"This key expires at {self.expires_at.isoformat(timespec='seconds')}, so it "
                "cannot give access that lasts longer. Sign in, or use a key that does not expire.",
            )

    def _ranks_as(self, role: Role) -> bool:
        return _RANKS[self.role] >= _RANKS[role]


COMMAND_LINE = Actor("command line", Role.OWNER)
WORKER = Actor("worker", Role.OPERATOR)
