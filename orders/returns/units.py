"""A unit is one purchased piece, named ORDER-LINE-N, with what was paid for it."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from orders.returns.pricing import pieces_of, price_lines
from orders.returns.tax_rates import TaxedOrder
from orders.sales.rules import Line, OrderContent


@dataclass(frozen=True)
class Unit:
    name: str
    line: Line
    paid_minor: int  # after discounts, with its tax and without shipping

    @property
    def price_minor(self) -> int:
        """As listed, before discounts and tax."""
        return self.line.gross_minor // pieces_of(self.line)

    @property
    def label(self) -> str:
        line = self.line
        name = line.product or line.sku or "Item"
        measure = f"{line.quantity.normalize():f} x " if line.quantity % 1 else ""
        return f"{measure}{name}, {line.variant}" if line.variant else f"{measure}{name}"

    @property
    def goods(self) -> tuple[str, ...]:
        """Equal for pieces that a customer could not tell apart."""
        return (self.line.sku,) if self.line.sku else (self.line.product, self.line.variant)


class Units:
    """An order's units. Together they come to what was paid for its goods.

    A line may have millions of pieces, so they are worked out on demand and never listed.
    """

    def __init__(
        self, order_number: str, content: OrderContent, nearby: Sequence[TaxedOrder] = ()
    ) -> None:
        self._prefix = f"{order_number}-"
        self._content = content
        self._pricing = price_lines(content, nearby)

    def find(self, name: str) -> Unit | None:
        numbers = re.fullmatch(rf"{re.escape(self._prefix)}([1-9][0-9]*)-([1-9][0-9]*)", name)
        if numbers:
            number, piece = map(int, numbers.groups())
            for line in self._pricing.paid_minor:
                if line.number == number and piece <= pieces_of(line):
                    return self._unit(line, piece)
        return None

    def __iter__(self) -> Iterator[Unit]:
        for line in self._pricing.paid_minor:
            for piece in range(1, pieces_of(line) + 1):
                yield self._unit(line, piece)

    def __len__(self) -> int:
        return sum(map(pieces_of, self._pricing.paid_minor))

    def first(self, count: int) -> list[Unit]:
        return list(islice(self, count))

    def names_of(self, goods: str) -> Iterator[str]:
        """The units that have this SKU, or else this product's name, from the last to the first."""
        for line in reversed(self._pricing.paid_minor):
            if goods == (line.sku or line.product):
                for piece in range(pieces_of(line), 0, -1):
                    yield self._unit(line, piece).name

    def why_estimated(self, units: Collection[Unit]) -> str:
        """Says why the sum of these units is an estimate. It is blank if the amount is certain."""
        priced = [line for line in self._pricing.paid_minor if _has_a_price(line)]
        count = sum(_has_a_price(unit.line) for unit in units)
        if not count:
            return ""
        is_part = count < sum(map(pieces_of, priced))
        return self._pricing.sum_doubt or (self._pricing.split_doubt if is_part else "")

    @property
    def shipping_minor(self) -> int:
        """What was paid for the shipping, after its discount and with its tax."""
        order, goods = self._content, self._pricing.paid_minor
        if not goods or order.shipping_minor <= 0:
            return max(0, order.shipping_minor)
        beside_goods = max(0, order.total_minor - sum(goods.values()))
        return min(beside_goods, order.shipping_minor + order.tax_minor)

    @property
    def why_shipping_is_estimated(self) -> str:
        order = self._content
        if not self._pricing.paid_minor and (order.tax_minor or order.discount_minor):
            return "The order has no items, so its tax and discount cannot be divided."
        return self._pricing.sum_doubt

    def _unit(self, line: Line, piece: int) -> Unit:
        """The earlier pieces of a line take the remainder."""
        each, remainder = divmod(self._pricing.paid_minor[line], pieces_of(line))
        return Unit(f"{self._prefix}{line.number}-{piece}", line, each + (piece <= remainder))


def _has_a_price(line: Line) -> bool:
    return line.gross_minor > line.discount_minor
