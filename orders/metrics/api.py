from dataclasses import asdict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from orders.imports.queries import import_is_running
from orders.metrics.queries import DEFAULT_WINDOW_DAYS, repeat_rate
from tenants.accounts.queries import store_by_code
from tenants.base.shapes import Day, Name, Shape
from tenants.web.api import TenantApi


class RepeatRateQuery(Shape):
    store: Name
    as_of: Day | None = None
    window_days: int = DEFAULT_WINDOW_DAYS


class RepeatRateSerializer(serializers.Serializer[object]):
    store = serializers.CharField()
    as_of = serializers.DateField()
    window_days = serializers.IntegerField()
    numerator = serializers.IntegerField()
    denominator = serializers.IntegerField()
    rate = serializers.FloatField(allow_null=True)
    not_yet_observed = serializers.IntegerField()
    metric_version = serializers.CharField()
    definition = serializers.CharField()
    data_runs_to = serializers.DateField(allow_null=True)
    import_running = serializers.BooleanField()


class MetricApi(TenantApi):
    serializer_class = RepeatRateSerializer
    query_shapes = {"repeat_rate": RepeatRateQuery}

    @extend_schema(summary="The share of new customers who purchased again within the window")
    @action(detail=False, url_path="repeat-rate")
    def repeat_rate(self, request: Request) -> Response:
        store = store_by_code(self.query.store)
        rate = repeat_rate(store, self.query.as_of, self.query.window_days)
        return self.respond({**asdict(rate), "import_running": import_is_running(store)})
