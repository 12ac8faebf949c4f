"""The tabs and filters of the inbox."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from agents.inbox.queries import NEEDS, needing
from agents.support.models import Conversation

Status = Conversation.Status


def status_shown(request: HttpRequest) -> str:
    """The inbox begins with what is open, but a search looks through everything."""
    return "all" if request.GET.get("q") else request.GET.get("status", Status.OPEN)


class StatusFilter(admin.SimpleListFilter):
    """It is drawn as tabs above the list."""

    title = parameter_name = "status"
    template = "agents/inbox/status_filter.html"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, Any]]:
        return [*Status.choices, ("all", "All")]

    def queryset(self, request: Any, queryset: QuerySet[Any]) -> QuerySet[Any]:
        status = status_shown(request)
        return queryset.filter(status=status) if status in Status.values else queryset


class NeedsFilter(admin.SimpleListFilter):
    title, parameter_name = "what it needs", "needs"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        return list(NEEDS.items())

    def queryset(self, request: Any, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return needing(queryset, need) if (need := self.value() or "") in NEEDS else queryset


class AssigneeFilter(admin.SimpleListFilter):
    title = parameter_name = "assignee"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        return [("me", "Me"), ("none", "Nobody")]

    def queryset(self, request: Any, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() == "me":
            return queryset.filter(assignee=request.actor.user_id)
        return queryset.filter(assignee=None) if self.value() == "none" else queryset
