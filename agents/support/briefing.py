"""What the model is told of a shopper's orders in its first message, and the ids it may use."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from django.utils.text import Truncator

from agents.proposals.lookup import LookupFailed, looking_up, read_facts
from orders.returns.facts import Facts, Variant
from orders.returns.mentions import OrderMentions, names_its_kind, orders_in
from orders.returns.queries import variants_like
from orders.returns.units import Unit
from orders.sales.models import Customer, Order

# These limits keep the first message short enough for a small model.
_MOST_ORDERS, _MOST_UNITS, _MOST_VARIANTS, _LONGEST_NAME = 10, 60, 30, 100


@dataclass(frozen=True)
class ListedOrder:
    order: Order
    facts: Facts
    units: Sequence[Unit]  # A large order has more.


@dataclass(frozen=True)
class Briefing:
    message: str
    own_numbers: Sequence[str] = ()  # These are all of the shopper's orders, listed or not.
    orders: Sequence[ListedOrder] = ()
    variants: Mapping[str, Sequence[Variant]] = field(default_factory=dict)  # by a unit's SKU
    has_failed: bool = False

    @property
    def mentions(self) -> OrderMentions:
        return orders_in(self.message, self.own_numbers)

    @property
    def units(self) -> list[Unit]:
        return [unit for listed in self.orders for unit in listed.units]

    @property
    def lists_every_variant(self) -> bool:
        return sum(map(len, self._products())) <= _MOST_VARIANTS

    def choices(self) -> dict[str, list[str]]:
        units = [unit.name for unit in self.units]
        skus = [variant.sku for product in self._products() for variant in product]
        return {
            "order": [listed.order.number for listed in self.orders],
            "units": units,
            "unit": units,
            "sku": skus if self.lists_every_variant else [],
        }

    def facts(self) -> tuple[str, ...]:
        if self.has_failed:
            return ("The customer's orders cannot be read now. Call escalate for any order.",)
        if not self.orders:
            return ("This customer has no orders.",)
        lines = [_describe(listed) for listed in self.orders]
        if older := len(self.own_numbers) - len(self.orders):
            lines.append(f"{older} older orders are not listed.")
        if self.lists_every_variant:
            lines += map(_describe_product, self._products())
        return tuple(lines)

    def candidates(self) -> list[tuple[ListedOrder, Unit]]:
        """One open unit of each item that the message could be about."""
        named = self.mentions.own
        found = {
            (listed.order.number, unit.goods): (listed, unit)
            for listed in self.orders
            for unit in listed.units
            if unit.name not in listed.facts.claimed and (not named or listed.order.number in named)
        }.values()
        return [each for each in found if names_its_kind(self.message, each[1])] or list(found)

    def _products(self) -> list[Sequence[Variant]]:
        """The variants of each product that has more than one."""
        return list({each[0].sku: each for each in self.variants.values() if each[1:]}.values())


def read_briefing(customer: Customer | None, message: str) -> Briefing:
    """Lists the orders that the message names, and then as many of the newest as fit."""
    if customer is None:
        return Briefing(message)
    try:
        with looking_up():
            orders = Order.objects.filter(customer=customer).select_related("store")
            numbers = list(orders.order_by("-placed_at", "-pk").values_list("number", flat=True))
            wanted = list(dict.fromkeys([*orders_in(message, numbers).own, *numbers]))
            found = {each.number: each for each in orders.filter(number__in=wanted[:_MOST_ORDERS])}
            listed = list(_listed([found[number] for number in wanted if number in found]))
            # Their sequence does not depend on the message, so that a provider can cache them.
            listed.sort(key=lambda each: numbers.index(each.order.number))
            skus = dict.fromkeys(unit.line.sku for each in listed for unit in each.units)
            variants = {sku: variants_like(customer.store, sku) for sku in skus if sku}
            return Briefing(message, numbers, listed, variants)
    except LookupFailed:
        return Briefing(message, has_failed=True)


def _listed(orders: Sequence[Order]) -> Iterator[ListedOrder]:
    room = _MOST_UNITS
    for position, order in enumerate(orders, 1):
        facts = read_facts(order)
        units = facts.units.first(room - 2 * (len(orders) - position))
        room -= len(units)
        yield ListedOrder(order, facts, units)


def _describe(listed: ListedOrder) -> str:
    """No amount is given, so that no draft can promise one."""
    facts = listed.facts
    units = [
        f"{unit.name} {_quoted(unit.label)}"
        + " (sale item)" * unit.line.on_sale
        + (f" (already in a {kind})" if (kind := facts.claimed.get(unit.name)) else "")
        for unit in listed.units
    ]
    units += [f"{more} more"] if (more := len(facts.units) - len(units)) else []
    about = f"Order {facts.number}, placed {listed.order.placed_on}, {_state(facts)}."
    return f"{about} Units: {'; '.join(units)}" if units else about


def _state(facts: Facts) -> str:
    if facts.is_removed or facts.is_cancelled_by_us or facts.content.status == "cancelled":
        return "cancelled"
    if facts.has_shipped:
        return "delivered" if facts.delivered_on else "shipped"
    return "not shipped" if facts.source_has_shipping else facts.content.status


def _describe_product(variants: Sequence[Variant]) -> str:
    skus = (f"{each.sku} {_quoted(each.variant)}" for each in variants)
    return f"SKUs of {_quoted(variants[0].product)}: {'; '.join(skus)}"


def _quoted(name: str) -> str:
    """Keeps the shop's text on one line and inside its quotation marks."""
    plain = " ".join(name.replace("“", '"').replace("”", '"').split())
    return f"“{Truncator(plain).chars(_LONGEST_NAME)}”"
