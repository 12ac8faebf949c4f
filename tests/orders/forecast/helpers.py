from datetime import date

from orders.forecast.models import CustomerForecast
from tests.orders.forecast.simulation import OPENED, steady

LAST_DAY = date.fromordinal(OPENED + 359)


def orders_file(who, on, amounts):
    rows = [
        f"o{number},c{person},{date.fromordinal(day)},{amount / 100:.2f},yes"
        for number, (person, day, amount) in enumerate(zip(who, on, amounts, strict=True))
    ]
    return "\n".join(["order_id,customer_id,placed_at,total,consent", *rows])


def a_year(until=LAST_DAY):
    """The orders of 120 customers, whose forecast beats the plain rule."""
    who, on, amounts = steady(3, 120, 360, gap=50)
    on[on.argmax()] = LAST_DAY.toordinal()
    first = on.argsort(kind="stable")[: (on <= until.toordinal()).sum()]
    return orders_file(who[first], on[first], amounts[first])


def like_clockwork():
    """Everyone purchases every 30 days, so "as last period" is never wrong."""
    bought = [(n, OPENED + n % 30 + 30 * month, 1000) for n in range(40) for month in range(8)]
    return orders_file(*zip(*bought, strict=True))


def rows_of(forecast):
    """Each customer's figures, by the shop's id."""
    names = [field.name for field in CustomerForecast._meta.fields if not field.is_relation]
    rows = forecast.rows.values("customer__external_id", *set(names) - {"id"})
    return {row.pop("customer__external_id"): row for row in rows}
