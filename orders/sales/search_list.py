"""The admin's lists of customers and orders, whose search boxes use the search index."""

from typing import Any

from django.db.models import QuerySet

from orders.sales.listing import in_order
from orders.sales.search import Search
from tenants.base.refusals import invalid
from tenants.web.stretches import StretchedList

# A numbered page reads all the places before it. The API has cursors, and no such limit.
LAST_PAGE = 200


class SearchedList(StretchedList):
    def get_results(self, request: Any) -> None:
        super().get_results(request)
        self.result_list = self.current_page(request)

    def current_page(self, request: Any) -> Any:
        return self.page_among(self.queryset)

    def page_among(self, rows: QuerySet[Any]) -> Any:
        """`rows` are those of the list, and may have more columns."""
        end = self.page_num * self.list_per_page
        page = slice(end - self.list_per_page, end)
        if not self.query.strip():
            return rows[page]
        if self.page_num > LAST_PAGE:
            raise invalid("A search's list ends here. Type more of what you are looking for.")
        # A member with one store has no filter by store, so nothing has checked this value.
        store = self.params.get("store__id__exact", "")
        search = Search(self.query, int(store) if store.isdecimal() else 0)
        return in_order(rows, search.best(self.queryset, end)[page])
