"""The figures that stand beside the previous period, as the API gives them."""

from typing import Any

from rest_framework import serializers

from orders.metrics.serializers import FigureSerializer, MonthField, MonthSerializer


class SpanSerializer(serializers.Serializer[object]):
    first_day = serializers.DateField(source="span.first_day")
    last_day = serializers.DateField(source="span.last_day")


class MoneyFigureSerializer(FigureSerializer):
    currency = serializers.CharField()


class OrderValueSerializer(SpanSerializer):
    orders = serializers.IntegerField()
    sales_minor = serializers.IntegerField()
    average_minor = serializers.IntegerField(allow_null=True)


class OrderValueMonthSerializer(MonthSerializer, OrderValueSerializer):
    pass


class AverageOrderValueSerializer(MoneyFigureSerializer):
    current = OrderValueSerializer()
    previous = OrderValueSerializer(allow_null=True)
    months = OrderValueMonthSerializer(many=True)


class BandSerializer(serializers.Serializer[object]):
    min_days = serializers.IntegerField()
    max_days = serializers.IntegerField(allow_null=True)
    repeat_orders = serializers.IntegerField()


class GapsSerializer(SpanSerializer):
    repeat_orders = serializers.IntegerField()
    median_days = serializers.FloatField(allow_null=True)
    three_quarters_days = serializers.IntegerField(allow_null=True)
    second_orders = serializers.IntegerField()
    second_order_median_days = serializers.FloatField(allow_null=True)
    bands = BandSerializer(many=True)


class GapsMonthSerializer(MonthSerializer, GapsSerializer):
    pass


class TimeBetweenOrdersSerializer(FigureSerializer):
    current = GapsSerializer()
    previous = GapsSerializer(allow_null=True)
    months = GapsMonthSerializer(many=True)


class RevenueCellSerializer(serializers.Serializer[object]):
    month = MonthField()
    months_later = serializers.IntegerField()
    revenue_minor = serializers.IntegerField()
    per_customer_minor = serializers.IntegerField()


class CohortRevenueMonthSerializer(MonthSerializer):
    size = serializers.IntegerField()
    cumulative = RevenueCellSerializer(many=True)


class AverageCohortSerializer(SpanSerializer):
    customers = serializers.IntegerField()
    per_customer_minor = serializers.ListField(child=serializers.IntegerField())


class CohortRevenueSerializer(MoneyFigureSerializer):
    current = AverageCohortSerializer()
    previous = AverageCohortSerializer(allow_null=True)
    months = CohortRevenueMonthSerializer(many=True)


class WhyNotSerializer(serializers.Serializer[object]):
    code = serializers.CharField()
    detail = serializers.CharField()


class ReportIdsField(serializers.ListField):
    child = serializers.UUIDField()

    def to_representation(self, data: list[Any]) -> list[Any]:
        return super().to_representation([report.pk for report in data])


class CohortCostSerializer(MonthSerializer):
    reports = ReportIdsField()
    new_customers = serializers.IntegerField()
    spend_minor = serializers.IntegerField(allow_null=True)
    why_not = WhyNotSerializer(many=True)
    cost_minor = serializers.IntegerField(allow_null=True)
    earned_back_minor = serializers.IntegerField(allow_null=True)
    payback = RevenueCellSerializer(allow_null=True)


class OverallCostSerializer(SpanSerializer):
    months_counted = serializers.IntegerField()
    spend_minor = serializers.IntegerField()
    new_customers = serializers.IntegerField()
    cost_minor = serializers.IntegerField(allow_null=True)


class AcquisitionCostSerializer(MoneyFigureSerializer):
    margin_percent = serializers.FloatField(allow_null=True)
    undated_reports = ReportIdsField()
    current = OverallCostSerializer()
    previous = OverallCostSerializer(allow_null=True)
    months = CohortCostSerializer(many=True)
