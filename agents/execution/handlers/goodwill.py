"""A goodwill coupon is held and checked as a refund is, and sent as a campaign's coupon is."""

from collections.abc import Sequence
from datetime import date

from agents.execution.handlers.base import Objection, first_day
from agents.execution.handlers.returns import ReturnHandler
from agents.ledger.models import Execution
from orders.connectors.instructions import Instruction, Item
from orders.connectors.local.connector import LocalConnector
from orders.connectors.outcomes import Refused


class GoodwillHandler(ReturnHandler):
    def expires_on(self, execution: Execution, arm: int) -> date:
        return self.proposal.discount_codes[arm].expires_on(first_day(execution))

    def recheck(self, execution: Execution, items: Sequence[Item]) -> dict[int, Objection]:
        if self.expires_on(execution, 0) < execution.store.today():
            return {item.receipt_id: Refused("coupon_expired") for item in items}
        return super().recheck(execution, items)

    def instruction(self, execution: Execution, arm: int) -> Instruction:
        proposal = self.proposal
        coupon = proposal.discount_codes[arm].instruction(proposal.currency, first_day(execution))
        return Instruction(**vars(coupon), goodwill_for_order=proposal.order_number)

    def needs_connector(self, item: Item) -> bool:
        return True

    def record_effect(self, execution: Execution, items: Sequence[Item]) -> None:
        super().record_effect(execution, items)
        if not execution.simulated:
            LocalConnector(execution.store).perform(self.instruction(execution, 0), items)
