"""What the returns policy knows of an order."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import islice

from orders.returns.matching import Payment, Refunded, ShopRefund, reconcile, refunded_in_shop
from orders.returns.tax_rates import TaxedOrder
from orders.returns.units import Unit, Units
from orders.sales.rules import OrderContent, Status
from tenants.base.money import format_money


@dataclass(frozen=True)
class Variant:
    sku: str
    product_id: str
    product: str
    variant: str
    price_minor: int | None  # in the order's currency, where that is known
    available: int | None  # in stock and not reserved; None when the stock is not known

    def is_of_the_same_product_as(self, other: "Variant") -> bool:
        if self.product_id and other.product_id:
            return self.product_id == other.product_id
        return bool(self.product) and self.product == other.product


@dataclass(frozen=True)
class Facts:
    number: str
    content: OrderContent
    delivered_on: date | None = None
    # Whether the order's source gives such dates. Only then does a blank mean "not yet".
    source_has_shipping: bool = True
    source_has_deliveries: bool = True
    claimed_by_us: Mapping[str, str] = field(default_factory=dict)  # the kind, by unit
    is_cancelled_by_us: bool = False
    # What was approved before the request in question, as minor units by kind.
    earlier: Counter[str] = field(default_factory=Counter)
    payments: Sequence[Payment] = ()
    shop_refunds: Sequence[ShopRefund] = ()
    variants: Mapping[str, Variant] = field(default_factory=dict)
    taxed_nearby: Sequence[TaxedOrder] = ()  # other orders, which show the store's tax rates
    is_removed: bool = False  # trashed or deleted in the shop
    # The shop's own amounts for refunds that it has disagreed with, by the names of their units.
    quotes: Mapping[frozenset[str], int] = field(default_factory=dict)

    @cached_property
    def units(self) -> Units:
        return Units(self.number, self.content, self.taxed_nearby)

    @cached_property
    def refunded(self) -> Refunded:
        return reconcile(self.content, self.payments, self.shop_refunds)

    @cached_property
    def claimed(self) -> Mapping[str, str]:
        """The kind of action by unit, with the units that the shop has refunded by itself."""
        claimed = dict(self.claimed_by_us)
        for goods, count in self.refunded.pieces.items():
            free = (name for name in self.units.names_of(goods) if name not in claimed)
            claimed |= dict.fromkeys(islice(free, count), "refund")
        return claimed

    @property
    def has_shipped(self) -> bool:
        return bool(self.content.shipped_at or self.delivered_on)

    @property
    def repaid_minor(self) -> int:
        """What the shop has refunded, and what has been refunded here that it does not show yet."""
        only_approved = sum(each.amount_minor for each in self.payments if not each.is_made)
        return self.refunded.total_minor - only_approved

    @property
    def status(self) -> str:
        """The order's status once the shop's data has caught up with what was done here."""
        if self.is_cancelled_by_us and all(each.is_made for each in self.payments):
            return Status.CANCELLED
        if self.repaid_minor <= refunded_in_shop(self.content):
            return self.content.status
        is_whole = self.repaid_minor >= self.content.total_minor
        return Status.REFUNDED if is_whole else Status.PARTIALLY_REFUNDED

    @property
    def left_minor(self) -> int:
        return max(0, self.content.total_minor - self.refunded.total_minor)

    @property
    def left_for_coupons_minor(self) -> int:
        """A coupon is no money, so it limits later coupons, and never a refund that is owed."""
        return max(0, self.left_minor - self.earlier["goodwill_coupon"])

    def open_units(self, most: int) -> list[Unit]:
        return list(islice((unit for unit in self.units if unit.name not in self.claimed), most))

    def money(self, minor: int) -> str:
        return format_money(minor, self.content.currency)
