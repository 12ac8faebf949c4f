from orders.sales.models.customers import ConsentEvent, Customer, CustomerChange
from orders.sales.models.erasures import Erasure
from orders.sales.models.links import Link, LinkedRecord
from orders.sales.models.offers import Coupon, CustomerTag
from orders.sales.models.orders import Order, OrderLine, OrderVersion, RemovedOrder
from orders.sales.models.products import Product, ProductChange
from orders.sales.models.refunds import RefundEntry
from orders.sales.models.search import CustomerTerm, OrderTerm
from orders.sales.models.summaries import (
    Freshness,
    MisdatedOrder,
    PurchaseSummary,
    Retraction,
    StaleSummaries,
)

__all__ = [
    "ConsentEvent",
    "Coupon",
    "Customer",
    "CustomerChange",
    "CustomerTag",
    "CustomerTerm",
    "Erasure",
    "Freshness",
    "Link",
    "LinkedRecord",
    "MisdatedOrder",
    "Order",
    "OrderLine",
    "OrderTerm",
    "OrderVersion",
    "Product",
    "ProductChange",
    "PurchaseSummary",
    "RefundEntry",
    "RemovedOrder",
    "Retraction",
    "StaleSummaries",
]
