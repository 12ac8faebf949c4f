"""Filters a large list one stretch of rows at a time, newest first.

A filter with no index reads the whole table when little matches, and an index slows every import.
"""

import re
from typing import Any

from django.contrib.admin.views.main import PAGE_VAR
from django.db.models import QuerySet
from unfold.views import ChangeList

from tenants.base.refusals import invalid

FIRST_ROWS = 20_000
# Later stretches are longer, since by then someone has chosen to wait.
FURTHER_ROWS = 200_000
_BEFORE = "before"


class StretchedList(ChangeList):
    """A list ordered by `-pk`, whose admin names its `unindexed_filters`."""

    stretch = 0  # how many rows were looked through, unless that was all of them
    older_url = newest_url = ""

    def get_filters_params(self, params: Any = None) -> Any:
        given = super().get_filters_params(params)
        return {name: value for name, value in given.items() if name != _BEFORE}

    def get_query_string(self, new_params: Any = None, remove: Any = None) -> str:
        """Only paging stays in the stretch. Another filter starts from the newest row again."""
        is_paging = PAGE_VAR in (new_params or ())
        return str(
            super().get_query_string(new_params, [*(remove or ()), *[_BEFORE] * (not is_paging)])
        )

    def needs_stretch(self) -> bool:
        filtered_by = {name.partition("__")[0] for name in self.get_filters_params()}
        is_unindexed = not filtered_by.isdisjoint(self.model_admin.unindexed_filters)
        return is_unindexed and not self.query.strip()

    def get_queryset(self, request: Any, exclude_parameters: Any = None) -> QuerySet[Any]:
        rows: QuerySet[Any] = super().get_queryset(request, exclude_parameters)
        if not self.needs_stretch():
            return rows
        size, bounds = FIRST_ROWS, {}
        if before := request.GET.get(_BEFORE):
            if not re.fullmatch("[0-9]{1,18}", before):
                raise invalid(f"{_BEFORE}: use the link that the list gave.")
            size, bounds = FURTHER_ROWS, {"pk__lt": int(before)}
            self.stretch, self.newest_url = size, self.get_query_string()
        ids = self.root_queryset.filter(**bounds).order_by("-pk").values_list("pk", flat=True)
        if len(edge := list(ids[size - 1 : size + 1])) == 2:
            bounds["pk__gte"] = edge[0]
            self.stretch, self.older_url = size, self.get_query_string({_BEFORE: edge[0]})
        return rows.filter(**bounds)
