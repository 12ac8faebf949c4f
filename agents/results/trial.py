"""Reads what a campaign's results rest on: its sends, who was drawn, their orders and its codes.

A plain proposal is a campaign with one send and one arm.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Case, QuerySet, When

from agents.campaigns.models import Campaign
from agents.campaigns.queries import sends_of
from agents.ledger.models import Execution, Receipt
from agents.proposals.models import Proposal, Recipient
from agents.proposals.queries import DRAW_COLUMNS
from agents.results.windows import is_covered, started_campaigns, window_of
from orders.experiments.outcomes import Group, Window, orders_during
from orders.experiments.pooling import HOLDOUT, FollowUp, Redemption, Sale, Send
from orders.sales.amounts import MOVED_MONEY, NET
from orders.sales.people import lead_id, leads_of, linked_in_store
from orders.sales.queries import data_runs_to
from orders.sales.redemptions import redemptions_in
from tenants.base.refusals import Conflict
from tenants.database.bulk import any_of
from tenants.database.masking import unmasked

Draw = tuple[int, bool, int]  # a row of DRAW_COLUMNS


class CodeUse(NamedTuple):
    redemption: Redemption
    receipt: int
    is_estimate: bool


class Trial:
    """The figures cover the sends whose window the orders cover, or all while there is none."""

    def __init__(self, subject: Campaign | Proposal) -> None:
        if isinstance(subject, Proposal):
            if not subject.snapshot_id:
                raise Conflict(
                    "not_a_campaign", "Only a coupon or a tag for a segment has results."
                )
            subject = subject.campaign or subject
        self.subject, self.store, self.arms = subject, subject.store, subject.parsed_arms
        self.is_plain = isinstance(subject, Proposal)
        self.started = _started_sends(subject)
        runs_to = data_runs_to(self.store)
        self.measured = [e for e in self.started if is_covered(self.store, window_of(e), runs_to)]
        self.counted = self.measured or self.started

    @property
    def span(self) -> Window:
        return _span(self.counted)

    def name_of(self, group: int) -> str:
        if group == HOLDOUT:
            return "Holdout"
        return "Recipients" if self.is_plain else self.arms[group].name

    def label_of(self, group: int) -> str:
        """What the API and the downloads call a group."""
        if group == HOLDOUT:
            return "holdout"
        return "treated" if self.is_plain else self.arms[group].name

    @cached_property
    def draws(self) -> dict[Execution, list[Draw]]:
        """Each send's records, oldest first.

        If records have been linked since, the first decides the person's group. That order is
        independent of the draw, so it adds no bias.
        """
        drawn = Recipient.objects.order_by("customer_id").values_list(*DRAW_COLUMNS)
        return {send: list(drawn.filter(proposal=send.proposal)) for send in self.started}

    @cached_property
    def records(self) -> set[int]:
        return {pk for rows in self.draws.values() for pk, _, _ in rows}

    def person(self, record: int) -> int:
        return self._leads.get(record, record)

    @cached_property
    def follow_up(self) -> FollowUp:
        def drawn(send: Execution) -> list[tuple[int, int]]:
            rows = self.draws[send]
            return [(self.person(pk), HOLDOUT if held_out else arm) for pk, held_out, arm in rows]

        return FollowUp([Send(window_of(send), drawn(send)) for send in self.counted])

    def group_of(self, person: int) -> int:
        return self.follow_up.entries[person].group

    @cached_property
    def groups(self) -> dict[int, Group]:
        """The arms in order, and then the holdout."""
        return self._groups(first_window=False)

    @cached_property
    def first_window_groups(self) -> dict[int, Group]:
        return self._groups(first_window=True)

    @cached_property
    def recipients(self) -> Group:
        """Every arm together."""
        arms = [group for key, group in self.groups.items() if key != HOLDOUT]
        people = [person for group in arms for person in group.people]
        return Group(people, arms[0].outcomes if arms else {})

    @cached_property
    def sales(self) -> list[Sale]:
        """The orders that count, oldest first. One in another currency adds no revenue."""
        if not self.started:
            return []
        theirs = any_of("customer_id", self.records | linked_in_store(self._leads))
        net = Case(When(currency=self.store.currency, then=NET), default=0)
        rows = (
            orders_during(self.store, self.span)
            .filter(theirs, MOVED_MONEY)
            .order_by("placed_at", "pk")
            .values_list("pk", lead_id("customer__"), "placed_on", "is_purchase", net)
        )
        sales = map(Sale._make, rows)
        return [sale for sale in sales if self.follow_up.counts(sale.person, sale.day)]

    @cached_property
    def code_uses(self) -> list[CodeUse]:
        """The redemptions that count, oldest first."""
        return [
            use
            for use in self.every_code_use
            if self.follow_up.counts(use.redemption.owner, use.redemption.day)
        ]

    @cached_property
    @unmasked()
    def every_code_use(self) -> list[CodeUse]:
        """Includes those on days, or of people, that the figures do not cover yet."""
        if not (self.started and self.has_codes):
            return []
        purchases = orders_during(self.store, _span(self.started)).filter(is_purchase=True)
        found = redemptions_in(self.store, purchases)
        receipts = self._issued(self.started).filter(any_of("code", {one.code for one in found}))
        ours = {code: rest for code, *rest in receipts.values_list("code", "pk", "customer_id")}
        found = [one for one in found if one.code in ours]
        orders = purchases.filter(any_of("id", {one.order_id for one in found}))
        facts = orders.values_list("pk", lead_id("customer__"), "placed_on")
        bought = {pk: (buyer, day) for pk, buyer, day in facts}
        uses = [
            CodeUse(
                Redemption(one.order_id, self.person(owner), *bought[one.order_id], one.cost_minor),
                receipt,
                one.is_estimate,
            )
            for one in found
            # An import may have changed the order between the two reads.
            if one.order_id in bought
            for receipt, owner in [ours[one.code]]
        ]
        return sorted(uses, key=lambda use: (use.redemption.day, use.redemption.order, use.receipt))

    @cached_property
    @unmasked()
    def codes_issued(self) -> Counter[int]:
        """By group: the codes that the people who count have got on the days that count."""
        begun = [send for send in self.started if window_of(send).first_day <= self.span.last_day]
        owners = map(self.person, self._issued(begun).values_list("customer_id", flat=True))
        entries = self.follow_up.entries
        return Counter(entries[owner].group for owner in owners if owner in entries)

    @cached_property
    @unmasked()
    def orders_name_codes(self) -> bool:
        if not self.started:
            return False
        return orders_during(self.store, self.span).exclude(discount_code="").exists()

    @property
    def has_codes(self) -> bool:
        return any(arm.has_codes for arm in self.arms)

    @cached_property
    def _leads(self) -> dict[int, int]:
        return leads_of(self.records)

    def _groups(self, *, first_window: bool) -> dict[int, Group]:
        used = [use.redemption for use in self.code_uses]
        found = self.follow_up.groups(self.sales, used, first_window=first_window)
        return {key: found[key] for key in (*range(len(self.arms)), HOLDOUT) if key in found}

    def _issued(self, sends: Sequence[Execution]) -> QuerySet[Any]:
        receipts = Receipt.objects.filter(execution__in=sends, status=Receipt.Status.COMMITTED)
        return receipts.exclude(code="")


def _started_sends(subject: Campaign | Proposal) -> list[Execution]:
    if isinstance(subject, Proposal):
        return list(started_campaigns().filter(proposal=subject))
    sends = sends_of(subject).filter(execution__started_on__isnull=False)
    return [send.execution for send in sends.order_by("execution__started_on", "send_number")]


def _span(sends: Sequence[Execution]) -> Window:
    return Window(window_of(sends[0]).first_day, window_of(sends[-1]).last_day)
