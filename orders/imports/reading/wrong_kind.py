"""Refuses a file that holds another kind of record, such as customers uploaded as orders."""

import re
from collections.abc import Mapping, Sequence

from orders.imports.reading import vocabulary
from orders.imports.reading.headers import header_key
from orders.imports.reading.mapping import ColumnMap, preset_for
from orders.imports.reading.questions import Choice, Question
from orders.imports.reading.signs import mentions

# Any kind of file may have these headers, so they do not show that it holds orders.
_NOT_ONLY_OF_ORDERS = {"id", "number", "reference"}
_ORDER_DATE = re.compile("order|placed|purchase|sale|sold|invoice|transaction")


def require_kind(kind: str, mapped: ColumnMap, told: Mapping[str, str]) -> None:
    """Naming the order date says that a file holds orders, whatever it looks like."""
    if kind == "customers" and _holds_orders(mapped.header):
        other, why = "orders", ", where a no only means that a box was not ticked"
    elif kind == "orders" and "placed_at" not in told and (other := _holds_instead(mapped)):
        why = ", not of orders"
    else:
        return
    choice = Choice(f"Import it as {other}", kind=other)
    raise Question("wrong_kind", f"This looks like an export of {other}{why}.", choice)


def _holds_instead(mapped: ColumnMap) -> str:
    """A file of customers may have a date and a total, but it has no number for an order."""
    keys, read = set(map(header_key, mapped.header)), mapped.columns.keys()
    has_id = header_key(mapped.named.get("order_id", "id")) not in _NOT_ONLY_OF_ORDERS
    if mapped.preset.name or has_id:
        return ""
    if (
        "placed_at" not in read
        and _lists(keys, "products", "sku")
        and _lists(keys, "products", "price", "stock")
    ):
        return "products" if keys.isdisjoint({"quantity", "qty"}) else ""
    has_amount = not read.isdisjoint({"total", "unit_price", "line_total"})
    has_order_date = _ORDER_DATE.search(header_key(mapped.named.get("placed_at", "")))
    if read.isdisjoint({"email", "phone", "customer_id"}) or (has_amount and has_order_date):
        return ""
    known = {key for names in vocabulary.synonyms("customers").values() for key in names}
    is_of_people = "consent" in read or any(mentions(name, "opt_out") for name in mapped.header)
    has_history = any(mentions(name, "customers") for name in mapped.header)
    is_customers = (
        preset_for("customers", keys, "").name
        or has_history
        or (
            not has_amount
            and not has_order_date
            and (is_of_people or keys <= known | {"createdat"})
        )
    )
    return "customers" if is_customers else ""


def _lists(keys: set[str], kind: str, *fields: str) -> bool:
    return any(keys.intersection(vocabulary.synonyms(kind)[name]) for name in fields)


def _holds_orders(header: Sequence[str]) -> bool:
    keys, synonyms = set(map(header_key, header)), vocabulary.synonyms("orders")
    if preset_for("orders", keys, "").name:
        return True
    has_id = bool(keys.intersection(synonyms["order_id"]) - _NOT_ONLY_OF_ORDERS)
    dates = keys.intersection(synonyms["placed_at"])
    has_amount = not keys.isdisjoint(synonyms["total"] + synonyms["unit_price"])
    return (has_id and bool(has_amount or dates)) or (
        has_amount and any(map(_ORDER_DATE.search, dates))
    )
