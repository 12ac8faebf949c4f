"""The lists behind the figures. A page and a download read the same rows as the figures do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

from django.db.models import QuerySet

from agents.ledger.models import Receipt
from agents.results.comparisons import comparison_rows
from agents.results.queries import refuse_other_stores
from agents.results.trial import Trial
from orders.experiments.margin import margin_of
from orders.experiments.outcomes import Group
from orders.files.writing import write_csv
from orders.sales.models import Customer, Order
from tenants.accounts.models import Store
from tenants.base.money import to_decimal
from tenants.base.refusals import Conflict
from tenants.database.bulk import any_of

SHOWN = 100


@dataclass(frozen=True)
class Row:
    record: Any  # a customer, an order or a receipt
    group: str
    day: Any
    amount_minor: int
    note: Any = ""


@dataclass(frozen=True)
class Listing:
    """The first rows of a list. With the rest, they add up to its total."""

    name: str
    count: int
    total_minor: int
    rows: list[Row]

    @property
    def rest(self) -> int:
        return self.count - len(self.rows)

    @property
    def rest_minor(self) -> int:
        return self.total_minor - sum(row.amount_minor for row in self.rows)


def customer_listing(trial: Trial) -> Listing:
    """Those who spent the most come first."""
    entries = trial.follow_up.entries
    spent = {p: g.of(p).revenue_minor for g in trial.groups.values() for p in g.people}
    shown = sorted(spent, key=spent.__getitem__, reverse=True)[:SHOWN]
    records = Customer.objects.in_bulk(shown)
    rows = [
        Row(records[p], trial.name_of(entries[p].group), entries[p].day, spent[p]) for p in shown
    ]
    return Listing("customers", len(spent), sum(spent.values()), rows)


def order_listing(trial: Trial) -> Listing:
    """The newest come first."""
    sales, shown = trial.sales, trial.sales[::-1][:SHOWN]
    orders = Order.objects.in_bulk([sale.order for sale in shown])
    rows = [
        Row(
            order,
            trial.name_of(trial.group_of(sale.person)),
            sale.day,
            sale.net_minor,
            order.status,
        )
        for sale in shown
        if (order := orders.get(sale.order))
    ]
    return Listing("orders", len(sales), sum(sale.net_minor for sale in sales), rows)


def redemption_listing(trial: Trial) -> Listing:
    uses, shown = trial.code_uses, trial.code_uses[::-1][:SHOWN]
    orders = Order.objects.in_bulk([use.redemption.order for use in shown])
    rows = [
        Row(order, trial.name_of(trial.group_of(used.owner)), used.day, used.cost_minor, note)
        for used, _, is_estimate in shown
        for note in ["estimate" * is_estimate]
        if (order := orders.get(used.order))
    ]
    return Listing("redemptions", len(uses), sum(use.redemption.cost_minor for use in uses), rows)


def download(trial: Trial, name: str, compare_with: Sequence[Store] = ()) -> IO[bytes]:
    """`name` is a key of DOWNLOADS. Customers are given by their ids, and never by contacts."""
    if not trial.started:
        raise Conflict("not_started", "Nobody has got it yet. Ask again once it is carried out.")
    if compare_with:
        refuse_other_stores(trial, compare_with)
        return comparison_rows(trial.started[0], compare_with)
    rows = DOWNLOADS[name](trial)
    return write_csv(next(rows), rows)


def _customers(trial: Trial) -> Iterator[Sequence[Any]]:
    """The `lift` command can read these rows."""
    yield (
        *("customer", "arm", "purchased", "revenue", "entered_on", "cost_of_codes", "profit"),
        *("first_window_purchased", "first_window_revenue", "first_window_profit"),
    )
    for key, group in trial.groups.items():
        label = trial.label_of(key)
        whole, first = (_cells(trial, one) for one in (group, trial.first_window_groups[key]))
        for person, (purchased, revenue, profit), more in zip(
            group.people, whole, first, strict=True
        ):
            day, cost = trial.follow_up.entries[person].day, group.of(person).cost_minor
            yield person, label, purchased, revenue, day, _amount(trial, cost), profit, *more


def _cells(trial: Trial, group: Group) -> Iterator[tuple[int, Any, Any]]:
    """Whether each person purchased, their revenue and their profit."""
    margin = margin_of(trial.store)
    # Rounding the running total, and not each row, makes the column add up to the figure.
    profit, written = 0.0, 0
    for got in map(group.of, group.people):
        profit += got.profit_minor(margin or 0)
        own, written = round(profit) - written, round(profit)
        shown = None if margin is None else _amount(trial, own)
        yield int(got.purchased), _amount(trial, got.revenue_minor), shown


def _orders(trial: Trial) -> Iterator[Sequence[Any]]:
    numbers = _column(Order.objects.all(), "number", [sale.order for sale in trial.sales])
    yield "order", "day", "customer", "arm", "is_purchase", "revenue", "in_first_window"
    for order, person, day, is_purchase, net_minor in trial.sales:
        arm, revenue = trial.label_of(trial.group_of(person)), _amount(trial, net_minor)
        is_first = trial.follow_up.in_first_window(person, day)
        yield numbers.get(order), day, person, arm, int(is_purchase), revenue, int(is_first)


def _redemptions(trial: Trial) -> Iterator[Sequence[Any]]:
    uses = trial.code_uses
    numbers = _column(Order.objects.all(), "number", [use.redemption.order for use in uses])
    codes = _column(Receipt.objects.all(), "code", [use.receipt for use in uses])
    yield "order", "day", "code", "customer", "arm", "used_by", "cost", "is_estimate"
    for (order, owner, buyer, day, cost_minor), receipt, is_estimate in uses:
        whose = owner, trial.label_of(trial.group_of(owner)), buyer
        cost = _amount(trial, cost_minor), int(is_estimate)
        yield numbers.get(order), day, codes[receipt], *whose, *cost


def _column(rows: QuerySet[Any], column: str, ids: Sequence[int]) -> dict[int, str]:
    return dict(rows.filter(any_of("id", ids)).values_list("pk", column))


def _amount(trial: Trial, minor: int) -> Any:
    return to_decimal(minor, trial.store.currency)


DOWNLOADS: dict[str, Callable[[Trial], Iterator[Sequence[Any]]]] = {
    "customers": _customers,
    "orders": _orders,
    "redemptions": _redemptions,
}
