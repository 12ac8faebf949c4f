"""Carries out any action for the members of a snapshot, going by what its kind declares."""

from collections.abc import Collection, Sequence
from datetime import date

from django.db.models import QuerySet

from agents.actions.base import CampaignAction
from agents.actions.registry import offer_names
from agents.campaigns.entry import entered_lately, holding_a_code
from agents.execution.handlers.base import (
    ActionHandler,
    Objection,
    Skipped,
    by_arm,
    customer_ids,
    first_day,
)
from agents.ledger.models import Execution, Receipt
from agents.proposals.holdouts import in_running_holdout
from agents.proposals.models import Proposal, Recipient
from agents.proposals.overlap import overlap_now, overlap_refusal, recent_since
from orders.connectors.instructions import Instruction, Item
from orders.connectors.local.connector import LocalConnector
from orders.connectors.registry import connector_of
from orders.sales.people import one_for_each_address, one_for_each_person, with_links_and_addresses
from orders.segments.queries import is_retracted
from tenants.database.bulk import any_of


class CampaignHandler(ActionHandler):
    def __init__(self, proposal: Proposal) -> None:
        super().__init__(proposal)
        self.actions = [arm.action for arm in proposal.parsed_arms]

    def kind_of(self, arm: int) -> str:
        return self.actions[arm].kind

    def cost_each_minor(self, arm: int) -> int:
        return self.actions[arm].cost_each_minor

    def reserve(self) -> None:
        proposal = self.proposal
        if proposal.is_offer and not proposal.policy.allow_overlapping_offers:
            overlapping = overlap_now(proposal).recipients
            if refusal := overlap_refusal(proposal, overlapping):
                raise refusal

    def recipients(self, after: int, limit: int) -> Sequence[tuple[int | None, int]]:
        rows = Recipient.objects.filter(
            proposal=self.proposal, held_out=False, customer_id__gt=after
        )
        return list(rows.order_by("customer_id").values_list("customer_id", "arm")[:limit])

    def expires_on(self, execution: Execution, arm: int) -> date | None:
        return self.actions[arm].expires_on(first_day(execution))

    def reason_to_cancel(self) -> str:
        return "import_reverted" if is_retracted(self.proposal.campaign_snapshot) else ""

    def recheck(self, execution: Execution, items: Sequence[Item]) -> dict[int, Objection]:
        """Since the proposal, another campaign may have been approved, or records linked.

        Where several reasons hold for one customer, the one that is added last is kept.
        """
        proposal, store, ids = self.proposal, execution.store, customer_ids(items)
        objections: dict[int, Objection] = {}
        expired: dict[int, Objection] = {}
        for arm, group in by_arm(items).items():
            action, last_day = self.actions[arm], self.expires_on(execution, arm)
            if last_day and last_day < store.today():
                expired |= {item.receipt_id: Skipped("coupon_expired") for item in group}
            if reason := action.skip_repeats_as:
                objections |= _skip(group, _already_given(execution, action, ids), reason)
        if campaign := proposal.campaign:
            objections |= _skip(items, holding_a_code(store, ids, proposal), "holds_code")
            entered = entered_lately(campaign, proposal.policy, ids, but_for=proposal)
            objections |= _skip(items, entered, "entered_lately")
        objections |= _skip(items, in_running_holdout(store, ids), "in_holdout")
        if proposal.skip_recently_offered:
            objections |= _skip(items, self._offered_elsewhere(execution, ids), "recently_offered")
        objections |= super().recheck(execution, items) | expired
        if campaign or proposal.is_offer:
            left = [item for item in items if item.receipt_id not in objections]
            objections |= _duplicates(execution, left)
        return objections

    def instruction(self, execution: Execution, arm: int) -> Instruction:
        return self.actions[arm].instruction(self.proposal.currency, first_day(execution))

    def record_effect(self, execution: Execution, items: Sequence[Item]) -> None:
        """Segments read Counterfoil's own record, so it is kept for a connected store too."""
        if not execution.simulated:
            sent = [item for item in items if self.needs_connector(item)]
            for instruction, group in self.instructions(execution, sent):
                LocalConnector(execution.store).perform(instruction, group)

    def _offered_elsewhere(self, execution: Execution, ids: Sequence[int]) -> set[int]:
        store = execution.store
        offered = _sent_to(with_links_and_addresses(store, ids)).filter(
            kind__in=offer_names(), created_at__gte=recent_since(store, self.proposal.policy)
        )
        return with_links_and_addresses(store, set(offered.exclude(execution=execution)))


def _already_given(execution: Execution, action: CampaignAction, ids: Sequence[int]) -> set[int]:
    """For a connected store, only what was sent counts, and not what was recorded here."""
    if not execution.connection:
        return action.already_given_to(ids)
    if connector_of(execution.connection).handlers[action.kind].checks_for_repeats:
        return set()
    same_action = {
        f"execution__proposal__action__{name}": value for name, value in action.model_dump().items()
    }
    return set(
        _sent_to(ids).filter(status=Receipt.Status.COMMITTED, simulated=False, **same_action)
    )


def _duplicates(execution: Execution, items: Sequence[Item]) -> dict[int, Objection]:
    """A person or an address gets an offer once, even if records changed after the proposal."""
    ids = customer_ids(items)
    related = with_links_and_addresses(execution.store, ids).difference(ids)
    served = list(_sent_to(related).filter(execution=execution))
    people = one_for_each_person(ids, served)
    addresses = one_for_each_address(people, served)
    same_person = _skip(items, set(ids).difference(people), "same_person")
    return same_person | _skip(items, set(people).difference(addresses), "same_address")


def _skip(items: Sequence[Item], customers: set[int], reason: str) -> dict[int, Objection]:
    return {item.receipt_id: Skipped(reason) for item in items if item.customer_id in customers}


def _sent_to(ids: Collection[int]) -> QuerySet[Receipt, int]:
    """Those of the customers who have a receipt that has taken effect, or still may."""
    receipts = Receipt.objects.filter(any_of("customer_id", ids))
    without_effect = (Receipt.Status.SKIPPED, Receipt.Status.FAILED)
    return receipts.exclude(status__in=without_effect).values_list("customer_id", flat=True)
