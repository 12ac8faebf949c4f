from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as fields
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from orders.ads import acquisition
from orders.imports.queries import import_is_running
from orders.metrics import (
    cohort_revenue,
    cohorts,
    gaps,
    order_value,
    parameters,
    revenue,
    serializers,
    value_serializers,
)
from orders.metrics.paging import page_of
from orders.metrics.periods import Comparison, Period, period_of
from orders.metrics.queries import repeat_rate
from orders.metrics.timeline import DEFAULT_EVENTS, timeline_of
from orders.sales.api import BriefCustomerSerializer, OrderSerializer, for_listing
from orders.sales.listing import in_order
from orders.sales.models import Customer, PurchaseSummary
from tenants.accounts.queries import store_by_code
from tenants.base.schemas import Name, StrictSchema
from tenants.web.api import TenantApi


class OneStore(StrictSchema):
    store: Name


class TimelineQuery(StrictSchema):
    limit: int = DEFAULT_EVENTS


class CountedOrderSerializer(OrderSerializer):
    net_minor = fields.IntegerField()
    days_since_previous = fields.IntegerField(required=False)

    class Meta(OrderSerializer.Meta):
        fields = (*OrderSerializer.Meta.fields, "net_minor", "days_since_previous")  # type: ignore[assignment]


class MetricApi(TenantApi):
    query_schemas = {
        "repeat_rate": parameters.RepeatRateQuery,
        **dict.fromkeys(("net_revenue", "new_and_returning", "cohorts"), parameters.MonthsQuery),
        **dict.fromkeys(
            ("average_order_value", "time_between_orders", "cohort_revenue", "acquisition_cost"),
            parameters.MonthsQuery,
        ),
        "freshness": OneStore,
        "orders": parameters.OrdersQuery,
        "customers": parameters.PeopleQuery,
    }

    @action(detail=False, url_path="repeat-rate", serializer_class=serializers.RepeatRateSerializer)
    def repeat_rate(self, request: Request) -> Response:
        """The share of new customers who purchased again within the window."""
        store = store_by_code(self.query.store)
        rate = repeat_rate(store, self.query.as_of, self.query.window_days)
        return self.respond({**asdict(rate), "import_running": import_is_running(store)})

    @action(detail=False, url_path="net-revenue", serializer_class=serializers.NetRevenueSerializer)
    def net_revenue(self, request: Request) -> Response:
        """Sales less refunds, by month and currency."""
        return self._monthly(
            revenue.net_revenue, revenue.REVENUE_VERSION, revenue.REVENUE_DEFINITION
        )

    @action(
        detail=False,
        url_path="new-and-returning",
        serializer_class=serializers.NewAndReturningSerializer,
    )
    def new_and_returning(self, request: Request) -> Response:
        """The customers who purchased in each month."""
        return self._monthly(
            cohorts.new_and_returning, cohorts.CUSTOMERS_VERSION, cohorts.CUSTOMERS_DEFINITION
        )

    @action(detail=False, serializer_class=serializers.CohortTableSerializer)
    def cohorts(self, request: Request) -> Response:
        """Of each month's new customers, how many purchased in each later month."""
        return self._monthly(cohorts.cohorts, cohorts.COHORTS_VERSION, cohorts.COHORTS_DEFINITION)

    @action(
        detail=False,
        url_path="average-order-value",
        serializer_class=value_serializers.AverageOrderValueSerializer,
    )
    def average_order_value(self, request: Request) -> Response:
        """Sales over the number of orders, beside the previous period."""
        return self._compared(
            order_value.average_order_value,
            order_value.ORDER_VALUE_VERSION,
            order_value.ORDER_VALUE_DEFINITION,
        )

    @action(
        detail=False,
        url_path="time-between-orders",
        serializer_class=value_serializers.TimeBetweenOrdersSerializer,
    )
    def time_between_orders(self, request: Request) -> Response:
        """How long customers took to purchase again, beside the previous period."""
        return self._compared(gaps.time_between_orders, gaps.GAPS_VERSION, gaps.GAPS_DEFINITION)

    @action(
        detail=False,
        url_path="cohort-revenue",
        serializer_class=value_serializers.CohortRevenueSerializer,
    )
    def cohort_revenue(self, request: Request) -> Response:
        """Cumulative revenue per customer of each month's new customers."""
        return self._compared(
            cohort_revenue.cohort_revenue,
            cohort_revenue.COHORT_REVENUE_VERSION,
            cohort_revenue.COHORT_REVENUE_DEFINITION,
        )

    @action(
        detail=False,
        url_path="acquisition-cost",
        serializer_class=value_serializers.AcquisitionCostSerializer,
    )
    def acquisition_cost(self, request: Request) -> Response:
        """Ad spend for each new customer, and the month in which their cohort paid it back."""
        return self._compared(
            acquisition.acquisition_cost,
            acquisition.ACQUISITION_VERSION,
            acquisition.ACQUISITION_DEFINITION,
        )

    @action(detail=False, serializer_class=serializers.FreshnessSerializer)
    def freshness(self, request: Request) -> Response:
        """How far the store's orders reach."""
        period = period_of(store_by_code(self.query.store))
        return self.respond({**state_of(period), "age_days": period.age, "is_old": period.is_old})

    @extend_schema(responses=CountedOrderSerializer(many=True))
    @action(detail=False)
    def orders(self, request: Request) -> Response:
        """The orders behind a figure, which is net revenue unless another is named."""
        orders = self.query.orders(self.query.period())
        orders = orders.select_related("store", "customer").prefetch_related("lines")
        return self.respond_with_page(orders, CountedOrderSerializer)

    @extend_schema(responses=BriefCustomerSerializer(many=True))
    @action(detail=False)
    def customers(self, request: Request) -> Response:
        """The customers behind a count."""
        people, _ = self.query.people(self.query.period())
        return respond_with_people(self, people)

    def _monthly(
        self, figure: Callable[[Period], Sequence[object]], version: str, definition: str
    ) -> Response:
        period = self.query.period()
        return self.respond({**about_figure(period, version, definition), "months": figure(period)})

    def _compared(
        self, figure: Callable[[Period], Comparison[Any, Any]], version: str, definition: str
    ) -> Response:
        period = self.query.period()
        found = figure(period)
        months = [
            {"month": month, "complete": period.has_seen_all_of(month), **vars(each)}
            for month, each in found.months.items()
        ]
        return self.respond(
            {**about_figure(period, version, definition), **vars(found), "months": months}
        )


class TimelineApi(TenantApi):
    queryset = Customer.objects.all()
    serializer_class = serializers.TimelineSerializer
    query_schemas = {"timeline": TimelineQuery}

    @action(detail=True)
    def timeline(self, request: Request, pk: str) -> Response:
        """Orders, consent, links and actions, newest first, with those of linked records."""
        return self.respond(timeline_of(self.get_object(), self.query.limit))


def respond_with_people(api: TenantApi, people: QuerySet[PurchaseSummary]) -> Response:
    summaries, cursor = page_of(people, *api.page_asked())
    customers = in_order(for_listing(Customer.objects.all()), [each.pk for each in summaries])
    return api.respond_with_rows(customers, BriefCustomerSerializer, cursor)


def about_figure(period: Period, version: str, definition: str) -> dict[str, object]:
    return {
        **state_of(period),
        "as_of": period.as_of,
        "currency": period.store.currency,
        "metric_version": version,
        "definition": definition,
    }


def state_of(period: Period) -> dict[str, object]:
    return {
        "store": period.store.code,
        "data_runs_to": period.data_runs_to,
        "import_running": import_is_running(period.store),
    }
