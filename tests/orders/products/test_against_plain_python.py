from datetime import date, timedelta
from random import Random

import pytest

from orders.metrics.periods import period_of
from orders.metrics.queries import repeat_rate
from orders.products.figures import overall_repeat_rate, product_figures
from orders.products.records import bought_next, orders_behind, people_behind, with_amounts
from orders.products.sales import Sales
from tests.orders.products.plain_sales import GOODS, PlainSales
from tests.support.plain_shop import START


def refs(sales, *arguments):
    return set(people_behind(sales, *arguments)[0].values_list("customer__external_id", flat=True))


@pytest.mark.parametrize("seed", range(4))
def test_every_product_figure_and_its_records_agree_with_plain_python(db, seed):
    plain, chance = PlainSales(seed), Random(seed)
    as_of = START + timedelta(chance.choice([90, 120, 150]))
    since, without_staff = START + timedelta(20) if seed % 2 else None, seed > 1
    window = chance.choice([20, 45])
    with plain.shop.scope():
        sales = Sales(period_of(plain.store, as_of), since, window, ("STAFF",) * without_staff)
        rows = product_figures(sales)
        assert {row.product.key for row in rows} == {key for *_, key in GOODS}
        for row in rows:
            product, key = row.product, row.product.key
            orders, groups, then = plain.expected(
                key, as_of, since or date.min, window, without_staff
            )
            amounts = {order.number: order.amounts(key) for order in orders}
            assert (row.sales_minor, row.refunds_minor, row.estimated_refunds_minor) == tuple(
                map(sum, zip(*amounts.values(), strict=True))
            )
            units = (i.quantity for o in orders if o.has(key) for i in o.items if i.key == key)
            assert row.units == sum(units)
            assert [row.buyers, row.first_buyers, row.observed, row.repeated] == [
                len(groups[name]) for name in ("buyers", "first", "observed", "repeated")
            ]
            assert {name: refs(sales, product, name) for name in groups} == groups

            listed = with_amounts(sales, product, list(orders_behind(sales, product)))
            assert {o.number: (o.product_sales_minor, o.product_refunds_minor) for o in listed} == {
                order.number: amounts[order.number][:2]
                for order in orders
                if order.currency == "USD"
            }
            refunded = orders_behind(sales, product, refunded=True)
            assert {o.number for o in refunded} == {n for n in amounts if amounts[n][1]}

            returned, found = bought_next(sales, product)
            assert returned == len(groups["returned"])
            assert {each.product.key: each.customers.numerator for each in found} == {
                other: len(people) for other, people in then.items()
            }
            for each in found[:1]:
                assert refs(sales, product, "returned", each.product) == then[each.product.key]
        if not (since or without_staff):
            whole = repeat_rate(plain.store, as_of, window)
            assert overall_repeat_rate(sales) == (whole.numerator, whole.denominator)
