"""A forecast as CSV files. Each function returns the file and its name."""

from typing import IO

from orders.files.writing import write_csv
from orders.forecast.models import Forecast
from orders.forecast.services import require_history
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import record
from tenants.base.money import to_decimal

_FIGURES = ("chance_to_buy", "expected_purchases", "expected_spend_minor")
_SOURCES = ("predicted", "last_period", "actual")


def customers_file(*, actor: Actor, forecast: Forecast) -> tuple[IO[bytes], str]:
    """A row for each purchaser. Chances and purchases are unrounded, so that they rank people."""
    actor.require(Role.OPERATOR)
    require_history(forecast)
    record(actor, "forecast.downloaded", forecast.store, as_of=str(forecast.as_of))
    contact = ("customer__external_id", "customer__email", "customer__phone")
    rows = forecast.rows.order_by("pk").values_list(*contact, *_FIGURES).iterator()
    cells = ((shop_id or email or phone, *figures) for shop_id, email, phone, *figures in rows)
    return write_csv(("ref", *_FIGURES), cells), _name("forecast", forecast)


def backtest_file(forecast: Forecast) -> tuple[IO[bytes], str]:
    tested, currency = require_history(forecast).backtest, forecast.store.currency
    assert tested
    header = [f"{source}_{x}" for source in _SOURCES for x in ("buyers", "purchases", "spend")]
    rows = []
    for group in (*tested["tenths"], tested):
        row = [group.get("tenth", "all"), group["customers"], currency]
        for totals in (group[source] for source in _SOURCES):
            row += [round(totals["buyers"], 2), round(totals["purchases"], 2)]
            row.append(to_decimal(totals["spend_minor"], currency))
        rows.append(row)
    return write_csv(("tenth", "customers", "currency", *header), rows), _name("backtest", forecast)


def _name(what: str, forecast: Forecast) -> str:
    return f"{what}-{forecast.store.code}-{forecast.as_of}.csv"
