from datetime import datetime

from rest_framework import serializers


class MonthField(serializers.CharField):
    """Such as 2026-07."""

    def to_representation(self, value: object) -> str:
        return f"{value:%Y-%m}"


class FigureSerializer(serializers.Serializer[object]):
    store = serializers.CharField()
    as_of = serializers.DateField()
    metric_version = serializers.CharField()
    definition = serializers.CharField()
    data_runs_to = serializers.DateField(allow_null=True)
    import_running = serializers.BooleanField()


class RepeatRateSerializer(FigureSerializer):
    window_days = serializers.IntegerField()
    numerator = serializers.IntegerField()
    denominator = serializers.IntegerField()
    rate = serializers.FloatField(allow_null=True)
    ci95 = serializers.ListField(child=serializers.FloatField(), allow_null=True)
    not_yet_observed = serializers.IntegerField()


class MonthSerializer(serializers.Serializer[object]):
    month = MonthField()
    complete = serializers.BooleanField()


class RevenueMonthSerializer(MonthSerializer):
    currency = serializers.CharField()
    orders = serializers.IntegerField()
    sales_minor = serializers.IntegerField()
    refunds_minor = serializers.IntegerField()
    net_minor = serializers.IntegerField()


class NetRevenueSerializer(FigureSerializer):
    months = RevenueMonthSerializer(many=True)


class CustomerMonthSerializer(MonthSerializer):
    new = serializers.IntegerField()
    returning = serializers.IntegerField()


class NewAndReturningSerializer(FigureSerializer):
    months = CustomerMonthSerializer(many=True)


class CohortCellSerializer(serializers.Serializer[object]):
    month = MonthField()
    months_later = serializers.IntegerField()
    customers = serializers.IntegerField(allow_null=True)
    rate = serializers.FloatField(allow_null=True)


class CohortSerializer(MonthSerializer):
    size = serializers.IntegerField()
    later = CohortCellSerializer(many=True)


class CohortTableSerializer(FigureSerializer):
    months = CohortSerializer(many=True)


class FreshnessSerializer(serializers.Serializer[object]):
    store = serializers.CharField()
    data_runs_to = serializers.DateField(allow_null=True)
    age_days = serializers.IntegerField(allow_null=True)
    is_old = serializers.BooleanField()
    import_running = serializers.BooleanField()


class StoreTimeField(serializers.DateTimeField):
    """Keeps the offset that the time has, which is its store's."""

    def enforce_timezone(self, value: datetime) -> datetime:
        return value


class TimelineEventSerializer(serializers.Serializer[object]):
    at = StoreTimeField(allow_null=True)
    kind = serializers.CharField()
    text = serializers.CharField()
    status = serializers.CharField()
    customer = serializers.CharField(source="customer_id")


class TimelineSerializer(serializers.Serializer[object]):
    events = TimelineEventSerializer(many=True)
    truncated = serializers.BooleanField()
