from rest_framework import serializers

from orders.sales.api import OrderSerializer


class RateSerializer(serializers.Serializer[object]):
    numerator = serializers.IntegerField()
    denominator = serializers.IntegerField()
    rate = serializers.FloatField(allow_null=True)
    ci95 = serializers.ListField(child=serializers.FloatField(), allow_null=True)


class SoldProductSerializer(serializers.Serializer[object]):
    key = serializers.CharField(source="product.key")
    name = serializers.CharField(source="product.name")
    skus = serializers.ListField(child=serializers.CharField(), source="product.skus")
    categories = serializers.ListField(child=serializers.CharField(), source="product.categories")


class ProductFiguresSerializer(SoldProductSerializer):
    units = serializers.FloatField()
    sales_minor = serializers.IntegerField()
    refunds_minor = serializers.IntegerField()
    estimated_refunds_minor = serializers.IntegerField()
    revenue_minor = serializers.IntegerField()
    refund_share = serializers.FloatField(allow_null=True)
    buyers = serializers.IntegerField()
    first_buyers = serializers.IntegerField()
    repeat_rate = RateSerializer(source="repeat")
    is_ranked = serializers.BooleanField(source="repeat.is_ranked")


class NextPurchaseSerializer(SoldProductSerializer):
    customers = RateSerializer()


class ProductPageSerializer(serializers.Serializer[object]):
    store = serializers.CharField()
    as_of = serializers.DateField()
    data_runs_to = serializers.DateField(allow_null=True)
    import_running = serializers.BooleanField()
    metric_version = serializers.CharField()
    definitions = serializers.DictField(child=serializers.CharField())
    next = serializers.URLField(allow_null=True)


class ProductListSerializer(ProductPageSerializer):
    currency = serializers.CharField()
    window_days = serializers.IntegerField()
    overall_repeat_rate = RateSerializer()
    results = ProductFiguresSerializer(many=True)


class BoughtNextSerializer(ProductPageSerializer):
    product = ProductFiguresSerializer()
    returned = serializers.IntegerField()
    results = NextPurchaseSerializer(many=True)


class ProductOrderSerializer(OrderSerializer):
    product_sales_minor = serializers.IntegerField()
    product_refunds_minor = serializers.IntegerField()

    class Meta(OrderSerializer.Meta):
        fields = (  # type: ignore[assignment]
            *OrderSerializer.Meta.fields,
            *("product_sales_minor", "product_refunds_minor"),
        )
