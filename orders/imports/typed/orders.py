"""Orders that a program sends as JSON. They become a file, and are imported like any other."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

from django.utils import timezone
from pydantic import AfterValidator, Field, StringConstraints, field_validator

from orders.files.cells import BadCell, read_id
from orders.imports import services
from orders.imports.models import Import, Kind
from orders.imports.reading.conventions import Options
from orders.imports.reading.fields import MAX_ID_LENGTH
from orders.sales.rules import Status
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store
from tenants.base.money import MAX_MINOR
from tenants.base.schemas import Moment, Name, Sentence, StrictSchema

MAX_ORDERS, MAX_LINES = 5000, 1000

Minor = Annotated[int, Field(ge=0, le=MAX_MINOR)]


def _not_a_blank(order_id: str) -> str:
    """In a file, such an order would be given an id, and each further line would be an order."""
    with suppress(BadCell):  # The import quarantines such an id.
        if not read_id(order_id):
            raise ValueError(f"“{order_id}” stands for no id")
    return order_id


OrderId = Annotated[
    Sentence,
    StringConstraints(min_length=1, max_length=MAX_ID_LENGTH),
    AfterValidator(_not_a_blank),
]


class OrderCustomer(StrictSchema):
    """They are found by the shop's `customer_id`, else by `email`, else by `phone`."""

    customer_id: Sentence | None = None
    email: Sentence | None = None
    phone: Sentence | None = None
    name: Sentence | None = None
    address: Sentence | None = None
    address2: Sentence | None = None
    city: Sentence | None = None
    postcode: Sentence | None = None
    region: Sentence | None = None
    country: Sentence | None = None
    consent: Literal["yes"] | None = Field(
        None, description="They agreed to marketing with this order. Send a no to `consents/`."
    )


class NewOrderLine(StrictSchema):
    sku: Sentence | None = None
    product: Sentence | None = None
    variant: Sentence | None = None
    category: Sentence | None = None
    quantity: float = Field(1, gt=-(10**9), lt=10**9, description="Negative in a credit note.")
    unit_price_minor: Minor
    line_discount_minor: Minor = Field(0, description="Off the whole line.")
    on_sale: bool = False


class NewOrder(StrictSchema):
    """The whole order as it stands now. A time with no offset is in the store's time zone."""

    order_id: OrderId
    placed_at: Moment
    updated_at: Moment | None = Field(
        None, description="With it, the newest version wins, whichever arrives first."
    )
    status: Status = Status.PAID
    currency: Name | None = Field(None, description="Left out, it is the store's.")
    total_minor: int = Field(ge=-MAX_MINOR, le=MAX_MINOR, description="Before any refund.")
    refunded_minor: Minor = 0
    shipping_minor: Minor = 0
    discount_minor: Minor = Field(0, description="Off the order, besides its lines' discounts.")
    tax_minor: Minor = 0
    discount_code: Sentence | None = None
    shipped_at: Moment | None = None
    delivered_at: Moment | None = None
    tracking: Sentence | None = None
    customer: OrderCustomer | None = Field(
        None, description="Left out, a new order is a guest's, and a stored one keeps its customer."
    )
    lines: list[NewOrderLine] = Field(default_factory=list, max_length=MAX_LINES)


class NewOrders(StrictSchema):
    store: Name
    orders: list[NewOrder] = Field(min_length=1, max_length=MAX_ORDERS)

    @field_validator("orders")
    @classmethod
    def _each_once(cls, orders: list[NewOrder]) -> list[NewOrder]:
        """In a file, a second order with the same id would be read as more lines of the first."""
        first: dict[str, int] = {}
        for at, order in enumerate(orders):
            with suppress(BadCell):  # The import quarantines such an id.
                if (earlier := first.setdefault(read_id(order.order_id), at)) != at:
                    raise ValueError(f"numbers {earlier} and {at} have the same order_id")
        return orders


# Every file has all of these, so that what an order means never depends on those beside it.
_COLUMNS = [
    name
    for schema in (NewOrder, OrderCustomer, NewOrderLine)
    for name in schema.model_fields
    if name not in ("customer", "lines")
]
# The import reads a column whose name ends in `_minor` in minor units.
_OPTIONS = Options(
    map={column.removesuffix("_minor"): column for column in _COLUMNS},
    date_order="ymd",
    decimal_mark=".",
)


def import_orders(*, actor: Actor, store: Store, orders: Sequence[NewOrder]) -> Import:
    """Keeps the orders as a file with a row for each line, and queues its import."""
    rows = [row for order in orders for row in _rows(order)]
    rows[0] = dict.fromkeys(_COLUMNS) | rows[0]
    source = services.upload(
        actor=actor,
        kind=Kind.ORDERS,
        file=io.BytesIO("".join(f"{json.dumps(row)}\n" for row in rows).encode()),
        name=f"API orders {timezone.now().astimezone(store.zone):%Y-%m-%d %H.%M.%S}.jsonl",
        store=store,
        options=_OPTIONS,
    )
    source.is_typed = True
    source.save(update_fields=["is_typed"])
    services.start_import(actor=actor, source=source)
    return source


def _rows(order: NewOrder) -> Iterator[dict[str, Any]]:
    """The order's own amounts stand only on its first row, where none can pass for a line's."""
    own = order.model_dump(mode="json", exclude_none=True)
    customer, (first, *others) = own.pop("customer", {}), own.pop("lines") or [{}]
    yield own | customer | first
    for line in others:
        yield {"order_id": order.order_id} | line
