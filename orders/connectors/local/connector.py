"""For a store with no connection: tags and codes are recorded here, and no shop hears of them."""

from collections.abc import Mapping, Sequence

from orders.connectors.base import Connector
from orders.connectors.instructions import ALL_ACTIONS, ApplyTag, Instruction, IssueCoupon, Item
from orders.connectors.outcomes import Done, Outcome, Refused
from orders.sales import offers


class LocalConnector(Connector):
    kind = "local"
    label = "No connection"
    actions = ALL_ACTIONS
    batch_size = 2000
    simulated = True

    def perform(self, instruction: Instruction, items: Sequence[Item]) -> Mapping[int, Outcome]:
        taken: set[str] = set()
        if isinstance(instruction, ApplyTag):
            offers.add_tag(self.store, [item.customer_id for item in items], instruction.tag)
        elif isinstance(instruction, IssueCoupon):
            taken = offers.add_coupons(
                self.store,
                {item.code: item.customer_id for item in items},
                amount_minor=instruction.amount_minor,
                minimum_minor=instruction.minimum_minor,
                expires_on=instruction.expires_on,
            )
        return {i.receipt_id: Refused("code_taken") if i.code in taken else Done() for i in items}
