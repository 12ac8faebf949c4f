"""The admin's list of customers, which shows each one's value and sorts by it."""

from typing import Any

from django.contrib import messages
from django.contrib.admin.views.main import ORDER_VAR
from django.db.models import QuerySet

from orders.forecast.queries import latest_forecasts
from orders.sales.listing import in_order
from orders.sales.search_list import LAST_PAGE, SearchedList
from orders.value.customers import with_value
from orders.value.ranking import ranked
from tenants.accounts.models import Store
from tenants.base.refusals import Refusal
from tenants.web.registry import Link


class CustomerList(SearchedList):
    """Its admin names each sortable column after a sort of `orders/value/ranking.py`."""

    def get_ordering(self, request: Any, queryset: QuerySet[Any]) -> list[str]:
        return ["-pk"]

    def get_ordering_field_columns(self) -> dict[int, str]:
        """Only the column that was chosen last counts. A search is never sorted."""
        chosen = self.params.get(ORDER_VAR, "").partition(".")[0]
        for position, name in enumerate(self.list_display):
            is_chosen = chosen.removeprefix("-") == str(position)
            if is_chosen and name in self.sortable_by and not self.query.strip():
                return {position: "desc" if chosen.startswith("-") else "asc"}
        return {}

    @property
    def sort(self) -> str:
        """Django calls a first click ascending. Here it puts the highest first."""
        for position, direction in self.get_ordering_field_columns().items():
            return f"{'-' * (direction == 'asc')}{self.list_display[position]}"
        return ""

    @property
    def sort_links(self) -> list[Link]:
        """For a narrow screen, where the columns have no headings."""
        return [
            Link(getattr(self.model_admin, name).short_description, self._sorted_by(position))
            for position, name in enumerate(self.list_display)
            if name in self.sortable_by
        ]

    def needs_stretch(self) -> bool:
        return super().needs_stretch() and not self.sort

    def current_page(self, request: Any) -> Any:
        stores = list(Store.objects.all())
        if chosen := self.params.get("store__id__exact"):
            stores = [store for store in stores if str(store.pk) == chosen]
        forecasts = latest_forecasts(stores)
        by_id = {store.pk: store for store in stores}
        self.usable_forecasts = [(f, by_id[f.store_id]) for f in forecasts if not f.problem]
        valued = with_value(self.queryset, forecasts)
        if not self.sort:
            return self.page_among(valued)
        end = self.page_num * self.list_per_page
        self.has_active_filters = True  # An empty page then offers the whole list again.
        try:
            if self.page_num > LAST_PAGE:
                raise Refusal("too_far", "A sorted list ends here. Use a segment or the API.")
            may_be_few = any(name.startswith("consent") for name in self.params)
            ranking = ranked(self.queryset, self.sort, stores, forecasts, may_be_few=may_be_few)
            places = ranking.first(end)
        except Refusal as refusal:
            messages.warning(request, refusal.detail)
            places = []
        return in_order(valued, [pk for _, pk in places[end - self.list_per_page :]])

    def _sorted_by(self, position: int) -> str:
        return self.get_query_string({ORDER_VAR: position})
