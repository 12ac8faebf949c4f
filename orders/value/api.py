from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from orders.forecast.services import require_history
from orders.metrics.api import about_figure
from orders.metrics.parameters import FigureQuery, MonthsQuery
from orders.metrics.value_serializers import MoneyFigureSerializer
from orders.value import at_risk
from orders.value.downloads import DownloadQuery, download
from tenants.web.api import TenantApi, csv_download


class AtRiskOnDaySerializer(serializers.Serializer[object]):
    as_of = serializers.DateField()
    customers = serializers.IntegerField()
    overdue = serializers.IntegerField()
    at_risk_minor = serializers.IntegerField()
    is_proven = serializers.BooleanField(help_text="The forecast beat the plain rule.")


class RevenueAtRiskSerializer(MoneyFigureSerializer):
    current = AtRiskOnDaySerializer()
    previous = AtRiskOnDaySerializer(allow_null=True)


class CustomerAtRiskSerializer(serializers.Serializer[object]):
    customer = serializers.CharField(source="customer_id")
    ref = serializers.CharField(source="customer.ref")
    at_risk_minor = serializers.IntegerField()
    risk = serializers.FloatField()
    usual_gap_days = serializers.IntegerField()
    days_overdue = serializers.IntegerField()


class ValueApi(TenantApi):
    query_schemas = {
        "revenue_at_risk": MonthsQuery,
        "customers_at_risk": FigureQuery,
        "download": DownloadQuery,
    }

    @action(detail=False, url_path="revenue-at-risk", serializer_class=RevenueAtRiskSerializer)
    def revenue_at_risk(self, request: Request) -> Response:
        """The spend of overdue customers that may not recur, beside the previous period's end."""
        period = self.query.period()
        found = at_risk.revenue_at_risk(period)
        assert found.current
        require_history(found.current)
        about = about_figure(period, at_risk.AT_RISK_VERSION, at_risk.AT_RISK_DEFINITION)
        return self.respond({**about, **vars(found)})

    @extend_schema(responses=CustomerAtRiskSerializer(many=True))
    @action(detail=False, url_path="customers-at-risk")
    def customers_at_risk(self, request: Request) -> Response:
        """The customers behind revenue at risk, largest amount first."""
        forecast = require_history(at_risk.forecast_at_end(self.query.period()))
        rows, cursor = at_risk.most_at_risk(forecast, *self.page_asked())
        return self.respond_with_rows(rows, CustomerAtRiskSerializer, cursor)

    @extend_schema(responses={(200, "text/csv"): str})
    @action(detail=False)
    def download(self, request: Request) -> HttpResponseBase:
        """A figure as CSV. `customers_at_risk` needs an operator."""
        return csv_download(*download(self.actor, self.query))
