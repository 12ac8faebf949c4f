from collections.abc import Mapping
from datetime import date

from orders.returns.models import Delivery, ReturnSettings
from orders.returns.policy import Settings
from orders.returns.queries import find_order, policy_date
from orders.sales.models import Order
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, Refusal, invalid

# Each is audited under the tenant's audit lock, which approvals wait for.
MOST_DELIVERIES = 500


def set_returns_policy(
    *, actor: Actor, store: Store, settings: Settings, auto_approve_up_to_minor: int
) -> None:
    actor.require(Role.OWNER)
    with audited():
        ReturnSettings.objects.update_or_create(store=store, defaults=vars(settings))
        store.auto_approve_up_to_minor = auto_approve_up_to_minor
        store.save(update_fields=["auto_approve_up_to_minor"])
        changed = {**vars(settings), "auto_approve_up_to": auto_approve_up_to_minor}
        record(actor, "returns_policy.set", store, **changed)


def enter_deliveries(*, actor: Actor, store: Store, days: Mapping[str, date]) -> int:
    """`days` is by order id. One bad entry refuses them all."""
    actor.require(Role.OPERATOR)
    today = policy_date(store)
    with audited():
        for number, day in days.items():
            order = find_order(Order.objects.filter(store=store), number)
            if order is None:
                raise Conflict("unknown_order", f"{store.code} has no order {number}.")
            if order.delivered_at:
                raise Refusal("delivery_known", f"The shop's data has a date for order {number}.")
            if not order.placed_on <= day <= today:
                raise invalid(f"Order {number} needs a date from {order.placed_on} to {today}.")
            Delivery.objects.update_or_create(
                store=store, order_number=order.number, defaults={"delivered_on": day}
            )
            record(actor, "delivery.entered", order, day=day.isoformat())
    return len(days)
