"""Tags and coupons, for the members of a snapshot."""

import hmac
from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta

from django.db.models import QuerySet

from agents.controls.models import Purpose
from agents.execution.kinds.base import Objection, Skipped, Steps, customer_ids
from agents.ledger.models import Execution, Receipt
from agents.proposals.holdouts import in_running_holdout
from agents.proposals.overlap import overlap_now, overlap_refusal, recent_since
from agents.proposals.services import require_unretracted
from orders.connectors.instructions import ApplyTag, Instruction, IssueCoupon, Item
from orders.connectors.local.connector import LocalConnector
from orders.connectors.registry import connector_of
from orders.sales import offers
from orders.sales.people import one_for_each_address, one_for_each_person, with_links_and_addresses
from orders.segments.queries import is_retracted
from tenants.accounts.actors import Actor
from tenants.database.bulk import any_of

# Without 0, O, 1 and I, which people misread. 32 divides 256, so every character is as likely.
_CODE_CHARACTERS = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ" * 8
_CODE_LENGTH = 12


class CampaignSteps(Steps):
    budget = Purpose.OFFERS

    def reserve(self, execution: Execution, actor: Actor) -> None:
        require_unretracted(self.proposal.campaign_snapshot)

    def withdrawn(self) -> str:
        return "import_reverted" if is_retracted(self.proposal.campaign_snapshot) else ""

    def recheck(self, execution: Execution, items: Sequence[Item]) -> Mapping[int, Objection]:
        """Another campaign may have been approved since the proposal, or records linked."""
        ids = customer_ids(items)
        objections = _skip(items, in_running_holdout(execution.store, ids), "in_holdout")
        if self.proposal.skip_recently_offered:
            objections |= _skip(items, self._offered_elsewhere(execution, ids), "recently_offered")
        return objections | {
            item.receipt_id: Skipped("no_consent") for item in self.without_consent(items)
        }

    def settle(self, execution: Execution, items: Sequence[Item]) -> None:
        """Segments and redemptions read our own record, whoever else was told."""
        if not execution.simulated:
            LocalConnector(execution.store).perform(self.instruction(execution), items)

    def _offered_elsewhere(self, execution: Execution, ids: Sequence[int]) -> set[int]:
        store = execution.store
        coupons = _sent_to(with_links_and_addresses(store, ids)).filter(
            kind="issue_coupon", created_at__gte=recent_since(store, self.proposal.policy)
        )
        return with_links_and_addresses(store, set(coupons.exclude(execution=execution)))


class TagSteps(CampaignSteps):
    @property
    def cost_each_minor(self) -> int:
        return 0

    def recheck(self, execution: Execution, items: Sequence[Item]) -> Mapping[int, Objection]:
        tagged = self._already_tagged(execution, customer_ids(items))
        return {**_skip(items, tagged, "already_tagged"), **super().recheck(execution, items)}

    def instruction(self, execution: Execution) -> Instruction:
        return ApplyTag(self.proposal.action["tag"])

    def _already_tagged(self, execution: Execution, ids: Sequence[int]) -> set[int]:
        """A tag that was only recorded here has not reached the other system, so it is sent."""
        tag = self.proposal.action["tag"]
        if not execution.connection:
            return offers.tagged(ids, tag)
        if connector_of(execution.connection).reads_tags:
            return set()
        sent = Receipt.objects.filter(
            any_of("customer_id", ids),
            status=Receipt.Status.COMMITTED,
            simulated=False,
            execution__proposal__action__tag=tag,
        )
        return set(sent.values_list("customer_id", flat=True))


class CouponSteps(CampaignSteps):
    @property
    def cost_each_minor(self) -> int:
        return int(self.proposal.action["amount_minor"])

    def reserve(self, execution: Execution, actor: Actor) -> None:
        super().reserve(execution, actor)
        policy = self.proposal.policy
        overlapping = (
            0 if policy.allow_overlapping_offers else overlap_now(self.proposal).recipients
        )
        if refusal := overlap_refusal(overlapping, policy):
            raise refusal

    def recheck(self, execution: Execution, items: Sequence[Item]) -> Mapping[int, Objection]:
        """A person or an address gets one coupon, even if records changed after the proposal."""
        if self.expires_on(execution) < execution.store.today():
            return {item.receipt_id: Skipped("coupon_expired") for item in items}
        objections = dict(super().recheck(execution, items))
        ids = customer_ids([item for item in items if item.receipt_id not in objections])
        related = with_links_and_addresses(execution.store, ids).difference(ids)
        served = list(_sent_to(related).filter(execution=execution))
        people = one_for_each_person(ids, served)
        addresses = one_for_each_address(people, served)
        objections |= _skip(items, set(ids).difference(people), "same_person")
        objections |= _skip(items, set(people).difference(addresses), "same_address")
        return objections

    def code_for(self, customer_id: int | None) -> str:
        digest = hmac.digest(self.proposal.code_seed.bytes, str(customer_id).encode(), "sha256")
        return "CF" + digest[:_CODE_LENGTH].translate(_CODE_CHARACTERS).decode()

    def expires_on(self, execution: Execution) -> date:
        """Counted from the first coupon, so time spent held is not taken from the customer."""
        first_day = execution.started_on or execution.store.today()
        return first_day + timedelta(self.proposal.action["valid_days"])

    def instruction(self, execution: Execution) -> Instruction:
        minimum_minor = self.proposal.action["minimum_minor"]
        return IssueCoupon(self.cost_each_minor, minimum_minor, self.expires_on(execution))


def _skip(items: Sequence[Item], customers: set[int], reason: str) -> dict[int, Objection]:
    return {item.receipt_id: Skipped(reason) for item in items if item.customer_id in customers}


def _sent_to(ids: Collection[int]) -> QuerySet[Receipt, int]:
    """The customer of each receipt of theirs that has taken effect, or still may."""
    receipts = Receipt.objects.filter(any_of("customer_id", ids))
    without_effect = (Receipt.Status.SKIPPED, Receipt.Status.FAILED)
    return receipts.exclude(status__in=without_effect).values_list("customer_id", flat=True)
