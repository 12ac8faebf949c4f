"""Records tags and coupon codes in our own database. No shop hears of them."""

from collections.abc import Sequence
from typing import ClassVar

from orders.connectors.base import ApplyTag, Instruction, Item
from orders.sales import offers
from tenants.accounts.models import Store


class LocalConnector:
    actions: ClassVar[tuple[str, ...]] = ("issue_coupon", "apply_tag")
    simulated: ClassVar[bool] = True

    def perform(
        self, store: Store, instruction: Instruction, items: Sequence[Item]
    ) -> dict[int, str]:
        if isinstance(instruction, ApplyTag):
            offers.add_tag(store, [item.customer_id for item in items], instruction.tag)
            return {}
        taken = offers.add_coupons(
            store,
            {item.code: item.customer_id for item in items},
            amount_minor=instruction.amount_minor,
            minimum_minor=instruction.minimum_minor,
            expires_on=instruction.expires_on,
        )
        return {item.receipt_id: "code_taken" for item in items if item.code in taken}

    def look_up(self, store: Store, instruction: Instruction, items: Sequence[Item]) -> set[int]:
        if isinstance(instruction, ApplyTag):
            tagged = offers.tagged([item.customer_id for item in items], instruction.tag)
            return {item.receipt_id for item in items if item.customer_id in tagged}
        holders = offers.coupon_holders(store, [item.code for item in items])
        return {item.receipt_id for item in items if holders.get(item.code) == item.customer_id}
