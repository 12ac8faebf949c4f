"""How a higher app adds its banners, links and panels to a lower app's pages."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db import models
from django.http import HttpRequest

from tenants.access.models import Member
from tenants.accounts.actors import Actor


class SiteRequest(HttpRequest):
    """A request to either admin site, after the middleware has said who is asking."""

    actor: Actor
    member: Member | None  # None in the staff site
    memberships: list[Member]
    admin_site: Any
    urlconf: Any
    current_app: str


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    primary: bool = False


@dataclass(frozen=True)
class Banner:
    text: str
    tone: str
    link: Link | None = None


@dataclass(frozen=True)
class Panel:
    template: str
    context: dict[str, Any] = field(default_factory=dict)


Extra = Callable[[SiteRequest, Any], Iterable[Link | Panel]]

banners: list[Callable[[SiteRequest], Banner | None]] = []
extras: defaultdict[type[models.Model], list[Extra]] = defaultdict(list)


def extend_page_of(model: type[models.Model]) -> Callable[[Extra], Extra]:
    def register(extra: Extra) -> Extra:
        extras[model].append(extra)
        return extra

    return register
