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
    batch_size = 10_000
    simulated = True

    def perform(self, instruction: Instruction, items: Sequence[Item]) -> Mapping[int, Outcome]:
        taken: set[str] = set()
        if isinstance(instruction, ApplyTag):
            customers = [item.customer_id for item in items if item.customer_id]
            offers.add_tag(self.store, customers, instruction.tag)
        elif isinstance(instruction, IssueCoupon):
            taken = offers.add_coupons(
                self.store,
                {item.code: item.customer_id for item in items if item.customer_id},
                amount_minor=instruction.amount_minor,
                minimum_minor=instruction.minimum_minor,
                expires_on=instruction.expires_on,
            )
        done = Done()
        return {i.receipt_id: Refused("code_taken") if i.code in taken else done for i in items}
