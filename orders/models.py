from orders.ads.models import AdReport, AdRow
from orders.connectors.models import Connection
from orders.connectors.webhook.models import WebhookDelivery
from orders.identity.models import Candidate, LastMatching
from orders.imports.models import Import, QuarantinedRow, SavedMapping
from orders.returns.models import Claim, ClaimedUnit, Delivery, ReturnSettings
from orders.sales.models import (
    ConsentEvent,
    Coupon,
    Customer,
    CustomerChange,
    CustomerTag,
    Erasure,
    Freshness,
    Link,
    LinkedRecord,
    MisdatedOrder,
    Order,
    OrderLine,
    OrderVersion,
    Product,
    ProductChange,
    PurchaseSummary,
    RefundEntry,
    Retraction,
    StaleSummaries,
)
from orders.segments.models import Segment, Snapshot, SnapshotMember
from orders.sync.models import Sync, SyncHint

__all__ = [
    "AdReport",
    "AdRow",
    "Candidate",
    "Claim",
    "ClaimedUnit",
    "Connection",
    "ConsentEvent",
    "Coupon",
    "Customer",
    "CustomerChange",
    "CustomerTag",
    "Delivery",
    "Erasure",
    "Freshness",
    "Import",
    "LastMatching",
    "Link",
    "LinkedRecord",
    "MisdatedOrder",
    "Order",
    "OrderLine",
    "OrderVersion",
    "Product",
    "ProductChange",
    "PurchaseSummary",
    "QuarantinedRow",
    "RefundEntry",
    "Retraction",
    "ReturnSettings",
    "SavedMapping",
    "Segment",
    "Snapshot",
    "SnapshotMember",
    "StaleSummaries",
    "Sync",
    "SyncHint",
    "WebhookDelivery",
]
