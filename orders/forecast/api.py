from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from orders.forecast.exports import customers_file
from orders.forecast.models import CustomerForecast
from orders.forecast.parameters import ForecastPeopleQuery, ForecastQuery
from orders.forecast.report import report_of
from orders.forecast.services import require_history
from orders.imports.queries import import_is_running
from orders.metrics.paging import slice_of
from orders.metrics.serializers import FigureSerializer
from tenants.accounts.actors import Role
from tenants.web.api import TenantApi, csv_download


class BacktestTotalsSerializer(serializers.Serializer[object]):
    buyers = serializers.FloatField()
    purchases = serializers.FloatField()
    spend_minor = serializers.IntegerField()


class BacktestGroupSerializer(serializers.Serializer[object]):
    customers = serializers.IntegerField()
    predicted = BacktestTotalsSerializer()
    last_period = BacktestTotalsSerializer()
    actual = BacktestTotalsSerializer()


class BacktestTenthSerializer(BacktestGroupSerializer):
    tenth = serializers.IntegerField()


class BacktestScoreSerializer(serializers.Serializer[object]):
    auc = serializers.FloatField(allow_null=True)
    rmse = serializers.FloatField()


class BacktestScoresSerializer(serializers.Serializer[object]):
    predicted = BacktestScoreSerializer()
    last_period = BacktestScoreSerializer()


class BacktestSerializer(BacktestGroupSerializer):
    as_of = serializers.DateField()
    days = serializers.IntegerField()
    beats_rule = serializers.BooleanField()
    scores = BacktestScoresSerializer()
    tenths = BacktestTenthSerializer(many=True)


class ForecastSerializer(FigureSerializer):
    currency = serializers.CharField()
    days = serializers.IntegerField()
    customers = serializers.IntegerField()
    expected_buyers = serializers.FloatField()
    expected_purchases = serializers.FloatField()
    expected_spend_minor = serializers.IntegerField()
    overdue = serializers.IntegerField()
    at_risk_minor = serializers.IntegerField()
    second_purchase_days = serializers.IntegerField()
    backtest = BacktestSerializer()
    definitions = serializers.DictField(child=serializers.CharField())


class CustomerForecastSerializer(serializers.ModelSerializer[CustomerForecast]):
    ref = serializers.CharField(source="customer.ref")

    class Meta:
        model = CustomerForecast
        fields = (
            *("customer", "ref", "chance_to_buy", "expected_purchases", "expected_spend_minor"),
            *("usual_gap_days", "days_overdue", "at_risk_minor", "backtest_tenth"),
            *("backtest_chance", "backtest_predicted", "backtest_last_period", "backtest_actual"),
        )


class ForecastApi(TenantApi):
    query_schemas = {
        **dict.fromkeys(("forecast", "export"), ForecastQuery),
        "customers": ForecastPeopleQuery,
    }

    @action(detail=False, serializer_class=ForecastSerializer)
    def forecast(self, request: Request) -> Response:
        """What the store's purchasers are expected to do, and how the last such forecast did."""
        forecast = require_history(self.query.forecast())
        running = import_is_running(forecast.store)
        return self.respond({**report_of(forecast), "import_running": running})

    @extend_schema(responses=CustomerForecastSerializer(many=True))
    @action(detail=False, url_path="forecast/customers")
    def customers(self, request: Request) -> Response:
        """Each purchaser's own forecast, and their part in the backtest."""
        rows, cursor = slice_of(self.query.people(self.query.forecast()), *self.page_asked())
        return self.respond_with_rows(rows, CustomerForecastSerializer, cursor)

    @extend_schema(responses={(200, "text/csv"): str})
    @action(detail=False, url_path="forecast/export")
    def export(self, request: Request) -> HttpResponseBase:
        """Every purchaser's forecast as CSV."""
        self.actor.require(Role.OPERATOR)
        return csv_download(*customers_file(actor=self.actor, forecast=self.query.forecast()))
