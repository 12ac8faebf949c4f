from django.urls import path
from rest_framework.routers import SimpleRouter

from orders.ads.api import AdReportApi
from orders.connectors.api import ConnectionApi
from orders.experiments.api import MarginApi
from orders.forecast.api import ForecastApi
from orders.identity.api import CandidateApi
from orders.imports.api import ImportApi, QuarantineApi
from orders.imports.typed.api import WritableOrderApi
from orders.metrics.api import MetricApi, TimelineApi
from orders.products.api import ProductMetricApi
from orders.returns.api import DeliveryApi, ReturnsPolicyApi, ShopTaskApi
from orders.sales.api import ConsentApi, CustomerApi, ProductApi
from orders.segments.api import SegmentApi, SnapshotApi
from orders.sync.api import SyncApi
from orders.value.api import ValueApi

router = SimpleRouter()
router.register("customers", CustomerApi)
router.register("customers", TimelineApi, basename="history")
router.register("consents", ConsentApi, basename="consent")
router.register("orders", WritableOrderApi)
router.register("products", ProductApi)
router.register("connections", ConnectionApi)
router.register("syncs", SyncApi)
router.register("imports", ImportApi)
router.register("quarantine", QuarantineApi)
router.register("identity-candidates", CandidateApi)
router.register("metrics", MetricApi, basename="metric")
router.register("metrics", ProductMetricApi, basename="product-metric")
router.register("metrics", ValueApi, basename="value-metric")
router.register("metrics", ForecastApi, basename="forecast")
router.register("segments", SegmentApi)
router.register("snapshots", SnapshotApi)
router.register("ad-reports", AdReportApi)
router.register("shop-tasks", ShopTaskApi)
router.register("deliveries", DeliveryApi, basename="delivery")

_READ_AND_REPLACE = {"get": "retrieve", "put": "update"}

urlpatterns = [
    *router.urls,
    path("margin/", MarginApi.as_view(dict(_READ_AND_REPLACE)), name="margin"),
    path(
        "returns-policy/", ReturnsPolicyApi.as_view(dict(_READ_AND_REPLACE)), name="returns-policy"
    ),
]
