from collections.abc import Sequence
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from orders.metrics.api import respond_with_people, state_of
from orders.metrics.paging import slice_of
from orders.products import exports, figures, parameters, records, serializers
from orders.products.sales import Sales
from orders.sales.api import BriefCustomerSerializer
from tenants.web.api import TenantApi, csv_download

_PAGED = extend_schema(parameters=[OpenApiParameter("cursor"), OpenApiParameter("page_size", int)])
_CSV = extend_schema(responses={(200, "text/csv"): str})


class ProductMetricApi(TenantApi):
    query_schemas = {
        **dict.fromkeys(("products", "export"), parameters.ProductsQuery),
        **dict.fromkeys(("bought_next", "export_bought_next"), parameters.ProductQuery),
        "orders": parameters.ProductOrdersQuery,
        "customers": parameters.ProductPeopleQuery,
    }

    @_PAGED
    @action(detail=False, serializer_class=serializers.ProductListSerializer)
    def products(self, request: Request) -> Response:
        """Each product's revenue, buyers, refunds and repeat rate, from the order lines."""
        sales = self.query.sales()
        return self._respond_with_rows(
            sales,
            self.query.rows(sales),
            currency=sales.period.store.currency,
            window_days=sales.window_days,
            overall_repeat_rate=figures.overall_repeat_rate(sales),
        )

    @_CSV
    @action(detail=False, url_path="products/export")
    def export(self, request: Request) -> HttpResponseBase:
        """The products' figures as CSV."""
        sales = self.query.sales()
        return csv_download(*exports.products_file(sales, self.query.rows(sales)))

    @_PAGED
    @action(
        detail=False,
        url_path="products/bought-next",
        serializer_class=serializers.BoughtNextSerializer,
    )
    def bought_next(self, request: Request) -> Response:
        """What those who began with a product bought on their next day."""
        sales, product = self.query.sales_and_product()
        returned, rows = records.bought_next(sales, product)
        own = figures.figures_of(sales, product)
        return self._respond_with_rows(sales, rows, product=own, returned=returned)

    @_CSV
    @action(detail=False, url_path="products/bought-next/export")
    def export_bought_next(self, request: Request) -> HttpResponseBase:
        """What was bought next, as CSV."""
        sales, product = self.query.sales_and_product()
        _, rows = records.bought_next(sales, product)
        return csv_download(*exports.bought_next_file(sales, rows))

    @extend_schema(responses=serializers.ProductOrderSerializer(many=True))
    @action(detail=False, url_path="products/orders")
    def orders(self, request: Request) -> Response:
        """The orders behind a product's revenue or refunds."""
        sales, product = self.query.sales_and_product()
        orders = records.orders_behind(sales, product, refunded=self.query.refunded)
        orders = orders.select_related("store", "customer").prefetch_related("lines")
        page = records.with_amounts(sales, product, self.paginate_queryset(orders) or [])
        context = self.get_serializer_context()
        listed = serializers.ProductOrderSerializer(page, many=True, context=context)
        return self.get_paginated_response(listed.data)

    @extend_schema(responses=BriefCustomerSerializer(many=True))
    @action(detail=False, url_path="products/customers")
    def customers(self, request: Request) -> Response:
        """The customers behind one of a product's counts."""
        people, _ = self.query.people(self.query.sales())
        return respond_with_people(self, people)

    def _respond_with_rows(self, sales: Sales, rows: Sequence[Any], **more: Any) -> Response:
        page, cursor = slice_of(rows, *self.page_asked())
        address = self.request.build_absolute_uri()
        return self.respond(
            {
                **state_of(sales.period),
                "as_of": sales.period.as_of,
                "metric_version": figures.PRODUCTS_VERSION,
                "definitions": figures.definitions(sales),
                "results": page,
                "next": cursor and replace_query_param(address, "cursor", cursor),
                **more,
            }
        )
