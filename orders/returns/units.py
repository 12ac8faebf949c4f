"""A unit is one purchased piece, named ORDER-LINE-N, with what was paid for it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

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


class _Run(NamedTuple):
    """Neighbouring pieces at one amount. A line may have millions, so they are never listed."""

    line: Line
    first: int
    pieces: int
    each_minor: int


class Units:
    """An order's units. Together they come to what was paid for its goods."""

    def __init__(self, order_number: str, content: OrderContent) -> None:
        self._prefix = f"{order_number}-"
        runs = [run for line in content.lines if pieces_of(line) for run in _runs_of(line)]
        self._runs = list(_spread(_paid_for_goods(content), runs))

    def find(self, name: str) -> Unit | None:
        numbers = re.fullmatch(rf"{re.escape(self._prefix)}([1-9][0-9]*)-([1-9][0-9]*)", name)
        if numbers:
            line, piece = map(int, numbers.groups())
            for run in self._runs:
                if run.line.number == line and 0 <= piece - run.first < run.pieces:
                    return Unit(name, run.line, run.each_minor)
        return None

    def __iter__(self) -> Iterator[Unit]:
        for line, first, pieces, each_minor in self._runs:
            for piece in range(first, first + pieces):
                yield Unit(f"{self._prefix}{line.number}-{piece}", line, each_minor)

    def __len__(self) -> int:
        return sum(run.pieces for run in self._runs)

    def first(self, count: int) -> list[Unit]:
        return list(islice(self, count))


def pieces_of(line: Line) -> int:
    """Goods sold by weight or length are one piece. A line that takes money off has none."""
    if line.quantity <= 0 or line.gross_minor < 0:
        return 0
    return 1 if line.quantity % 1 else int(line.quantity)


def _paid_for_goods(content: OrderContent) -> int:
    """The total says whether prices held their tax already. A tip or a fee in it is left out."""
    charged = content.total_minor - content.shipping_minor
    line_discounts = sum(line.discount_minor for line in content.lines)
    goods = sum(line.gross_minor for line in content.lines) - line_discounts
    expected = goods - content.discount_minor + content.tax_minor
    # Some shops count the lines' discounts again in the order's.
    if charged - line_discounts in (expected, expected - content.tax_minor):
        expected = charged
    return max(0, min(charged, expected, content.total_minor))


def _runs_of(line: Line) -> Iterator[_Run]:
    each, remainder = divmod(max(0, line.gross_minor - line.discount_minor), pieces_of(line))
    return _one_more_for_the_first(remainder, _Run(line, 1, pieces_of(line), each))


def _spread(amount_minor: int, runs: list[_Run]) -> Iterator[_Run]:
    """By price. Earlier units take the remainder, and a free one stays free."""
    whole = sum(run.pieces * run.each_minor for run in runs)
    if not whole:
        yield from runs
        return
    shares = [run._replace(each_minor=amount_minor * run.each_minor // whole) for run in runs]
    remainder = amount_minor - sum(share.pieces * share.each_minor for share in shares)
    for run, share in zip(runs, shares, strict=True):
        taking = min(remainder, run.pieces) if run.each_minor else 0
        remainder -= taking
        yield from _one_more_for_the_first(taking, share)


def _one_more_for_the_first(count: int, run: _Run) -> Iterator[_Run]:
    if count:
        yield run._replace(pieces=count, each_minor=run.each_minor + 1)
    if count < run.pieces:
        yield run._replace(first=run.first + count, pieces=run.pieces - count)
