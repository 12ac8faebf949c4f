"""A batch of orders, held field by field. Most are stored without ever becoming objects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import Any

from orders.files.records import Record
from orders.imports.loading.order_rows import IncomingOrder
from orders.sales import order_book
from orders.sales.customer_book import DESCRIPTIONS
from orders.sales.rules import Contact, OrderContent
from tenants.accounts.models import Store
from tenants.database.bulk import Columns


@dataclass(frozen=True)
class OrderColumns(Sequence[Any]):
    """As a sequence it gives `IncomingOrder`s, and None for a group that is still to be read."""

    # What `order_book.as_columns` gives, the customer's details, `accepts_marketing`, `store`,
    # `rows` (how many) and `source`: the order itself, or its position in `groups`, or None.
    columns: Columns
    groups: Sequence[list[Record]] = ()
    given: tuple[str, ...] = ()  # for the orders that come from `groups`

    @classmethod
    def of(cls, orders: Sequence[IncomingOrder]) -> "OrderColumns":
        if isinstance(orders, cls):
            return orders
        columns = order_book.as_columns(orders)
        for at, name in enumerate(Contact._fields):
            columns[name] = [order.contact[at] for order in orders]
        for name in DESCRIPTIONS:
            columns[name] = [order.description.get(name, "") for order in orders]
        columns["accepts_marketing"] = [order.accepts_marketing for order in orders]
        columns["store"] = [order.store for order in orders]
        columns["rows"] = [len(order.records) for order in orders]
        return cls({**columns, "source": orders})

    def __len__(self) -> int:
        return len(self.columns["source"])

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return list(self.pick(range(len(self))[at]))
        return next(iter(self.pick([at])))

    def __iter__(self) -> Iterator[Any]:
        columns, sources = self.columns, self.columns["source"]
        if int not in set(map(type, sources)):
            return iter(sources)
        described = {name: columns[name] for name in DESCRIPTIONS if any(columns[name])}
        descriptions = zip(*described.values(), strict=True) if described else repeat(())
        built = map(
            IncomingOrder,
            *itemgetter("number", "placed_at", "placed_on", "updated_at")(columns),
            self._tuples(OrderContent),
            (self.groups[source] if isinstance(source, int) else [] for source in sources),
            columns["store"],
            self._tuples(Contact),
            map(dict, map(zip, repeat(described), descriptions)),
            columns["accepts_marketing"],
            repeat(self.given),
            repeat(None),
        )
        return (
            new if isinstance(old, int) else old for old, new in zip(sources, built, strict=True)
        )

    def pick(self, positions: Sequence[int], only: Iterable[str] = ()) -> "OrderColumns":
        """With `only` some columns, it is no longer a sequence of orders."""
        if positions == range(len(self)):
            return self
        columns = {name: self.columns[name] for name in only or self.columns}
        if len(positions) > 1:
            some = itemgetter(*positions)
            return replace(self, columns={n: some(column) for n, column in columns.items()})
        return replace(self, columns={n: [c[at] for at in positions] for n, c in columns.items()})

    def with_read(self, read: dict[int, list[IncomingOrder]]) -> "OrderColumns":
        """With these orders, however many, in the place of each group that was still to be read."""
        if not read:
            return self
        others = OrderColumns.of([order for orders in read.values() for order in orders]).columns
        joined = {name: [*column, *others[name]] for name, column in self.columns.items()}
        positions: list[int] = []
        done, end = 0, len(self)
        for at, orders in read.items():
            positions += [*range(done, at), *range(end, end + len(orders))]
            done, end = at + 1, end + len(orders)
        return replace(self, columns=joined).pick([*positions, *range(done, len(self))])

    def by_store(self) -> dict[Store, "OrderColumns"]:
        stores = self.columns["store"]
        if len(set(map(id, stores))) == 1:
            return {stores[0]: self}
        positions = defaultdict(list)
        for at, store in enumerate(stores):
            positions[store.pk].append(at)
        return {stores[own[0]]: self.pick(own) for own in positions.values()}

    def _tuples(self, named_tuple: type[Any]) -> Iterable[Any]:
        """As `_make` for each row, without a call to Python code."""
        rows = zip(*itemgetter(*named_tuple._fields)(self.columns), strict=True)
        return map(partial(tuple.__new__, named_tuple), rows)
