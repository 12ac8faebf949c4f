"""Proposes an action on an order, such as a refund, and checks it again before it is acted on."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from django.utils import timezone

from agents.actions.goodwill_coupon import GoodwillCoupon
from agents.actions.registry import order_kinds
from agents.actions.terms import PolicyNote, Terms, notes, unit_terms
from agents.controls.budgets import require_budget
from agents.controls.models import Budget, Purpose
from agents.controls.policy import current_policy
from agents.proposals.lookup import imported_at, read_facts
from agents.proposals.models import THE_POLICY, Proposal
from agents.proposals.queries import compute_digest, waiting_proposals, with_status
from agents.proposals.services import record_decision, reject_proposal, require_undecided
from agents.proposals.signals import proposal_made
from orders.connectors.capabilities import require_supported
from orders.returns.facts import Facts
from orders.returns.findings import Verdict, Weight
from orders.returns.policy import decide
from orders.returns.queries import policy_date, settings_of
from orders.returns.requests import MOST_UNITS, Cancellation, Discretionary, Exchange, ReturnRequest
from orders.sales.models import Order
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, invalid
from tenants.database.locks import Lock, locked

_SUPERSEDED = "A later request for the same items took its place."


def propose_return(
    *,
    actor: Actor,
    order: Order,
    request: ReturnRequest,
    messages: Sequence[str] = (),
    exception_reason: str = "",
    expires_in: timedelta | None = None,
    doubts: Sequence[PolicyNote] = (),
) -> Proposal:
    """`messages` are the customer's own, ending with the one that asks for this.

    `doubts` are the caller's, and are shown to the approver after the policy's.
    """
    kind = order_kinds()[request.kind]
    actor.require(Role.APPROVER if exception_reason else kind.role)
    request = request.model_copy(update={"order": order.number})
    with audited(Lock.SALES):
        store = Store.objects.get(pk=order.store_id)
        require_supported(store, kind.connector_kind())
        if isinstance(request, GoodwillCoupon):
            _require_coupon_allowed(request, order, store)
        asked_on = policy_date(store)
        facts, verdict = judge(order, request, messages, asked_on)
        binding = [Weight.BAR] if exception_reason else [Weight.BAR, Weight.RULE]
        if objections := verdict.of_weight(*binding):
            raise Conflict(objections[0].code, objections[0].detail)

        earlier = _to_supersede(actor, order, request)
        is_whole_order = isinstance(request, Cancellation)
        units = tuple(facts.units.first(MOST_UNITS)) if is_whole_order else verdict.units
        terms = Terms(
            units=unit_terms(request, units),
            price_difference_minor=verdict.price_difference_minor,
            rule=_rule(request, facts, verdict, store),
            doubts=[*notes(verdict, Weight.DOUBT), *doubts],
            waived=notes(verdict, Weight.RULE),
            exception_reason=exception_reason,
            order_imported_at=imported_at(order),
            asked_on=asked_on,
            estimate_minor=verdict.estimate_minor,
            supersedes=[str(each.pk) for each in earlier],
        )
        proposal = _save(
            actor, store, request, facts, terms, verdict.amount_minor, messages, expires_in
        )
        for each in earlier:
            # The policy closes it, since no person has said no to the customer.
            closer, reason = replace(actor, name=THE_POLICY, user_id=None), _SUPERSEDED
            record_decision(closer, each, Proposal.Decision.REJECTED, rejection_reason=reason)
            record(actor, "proposal.superseded", each, by=str(proposal.pk))
        return proposal


def undecided_on_the_same_units(order: Order, request: ReturnRequest) -> list[Proposal]:
    """Each has its `status`, since some may have lapsed. A cancellation is for every unit."""
    undecided = with_status().filter(store=order.store_id, order_number=order.number, decision="")
    return [each for each in undecided.order_by("created_at") if _overlap(each.request, request)]


def _overlap(one: ReturnRequest, other: ReturnRequest) -> bool:
    if isinstance(one, Discretionary) or isinstance(other, Discretionary):
        return False
    is_whole_order = isinstance(one, Cancellation) or isinstance(other, Cancellation)
    return is_whole_order or not set(one.unit_names).isdisjoint(other.unit_names)


def _to_supersede(actor: Actor, order: Order, request: ReturnRequest) -> list[Proposal]:
    """A unit has one open request. A new one takes its place only if no part of it is lost."""
    superseded = []
    for earlier in undecided_on_the_same_units(order, request):
        units, terms = set(earlier.request.unit_names), earlier.parsed_terms
        is_covered = isinstance(request, Cancellation) or set() < units <= set(request.unit_names)
        is_waiting = earlier.status == "pending"
        is_an_approvers = is_waiting and (terms.exception_reason or terms.replaces)
        if is_covered and (actor.has(Role.APPROVER) or not is_an_approvers):
            superseded.append(earlier)
        elif is_waiting:
            raise Conflict(
                "already_requested",
                f"“{earlier}” waits for a decision, and is about the same items. Decide it first.",
            )
    return superseded


def _require_coupon_allowed(goodwill: GoodwillCoupon, order: Order, store: Store) -> None:
    if order.currency != store.currency:
        raise Conflict(
            "other_currency",
            f"A coupon is in {store.currency}, and this order was paid in {order.currency}.",
        )
    goodwill.coupon.check_limits(current_policy(), store.currency)
    require_budget(goodwill.budget, store.currency, goodwill.amount_minor)


def enter_amount(*, actor: Actor, proposal: Proposal, amount_minor: int) -> Proposal:
    """Replaces a refund whose amount is an estimate with a new proposal for this amount.

    A proposal never changes, so the new one has its own digest and is approved like any other.
    """
    actor.require(Role.APPROVER)
    with audited(Lock.SALES):
        require_undecided(proposal)
        if not proposal.is_return or proposal.parsed_terms.estimate_minor is None:
            raise Conflict(
                "amount_not_estimated", "Only a refund whose amount is an estimate takes another."
            )
        if amount_minor <= 0:
            raise invalid("The amount must be above zero. To refund nothing, reject the proposal.")
        if not waiting_proposals().filter(pk=proposal.pk).exists():
            raise Conflict("proposal_expired", "This proposal is no longer open. Make a new one.")
        facts, verdict = _judge_again(proposal, amount_minor)
        terms = proposal.parsed_terms.model_copy(
            update={
                "units": unit_terms(proposal.request, verdict.units),
                "replaces": str(proposal.pk),
                "supersedes": [],
            }
        )
        replacement = _save(
            actor, proposal.store, proposal.request, facts, terms, amount_minor, proposal.messages
        )
        # This comes last, so that whoever follows the rejection finds the replacement.
        reason = f"It was replaced by a proposal for {facts.money(amount_minor)}."
        reject_proposal(actor=actor, proposal=proposal, reason=reason)
        return replacement


def replacement_of(proposal: Proposal) -> Proposal | None:
    """The proposal that took this one's place: a later request, or an approver's amount."""
    if proposal.decision != Proposal.Decision.REJECTED:
        return None
    same_order = Proposal.objects.filter(
        store=proposal.store_id, order_number=proposal.order_number, snapshot=None
    )
    for other in same_order:
        terms = other.parsed_terms
        if str(proposal.pk) in (terms.replaces, *terms.supersedes):
            return other
    return None


def latest_replacement(proposal: Proposal) -> Proposal:
    """The proposal that stands for this request now, which may be this one."""
    while replacement := replacement_of(proposal):
        proposal = replacement
    return proposal


def _save(
    actor: Actor,
    store: Store,
    request: ReturnRequest,
    facts: Facts,
    terms: Terms,
    amount_minor: int,
    messages: Sequence[str],
    expires_in: timedelta | None = None,
) -> Proposal:
    policy = current_policy()
    proposal = Proposal(
        tenant_id=store.tenant_id,
        store=store,
        policy=policy,
        action=request.model_dump(exclude_none=True),
        customer_id=facts.content.customer_id,
        order_number=facts.number,
        terms=terms.model_dump(mode="json"),
        messages=list(messages),
        recipients=1,
        total_minor=amount_minor,
        currency=facts.content.currency,
        expires_at=timezone.now() + min(expires_in or timedelta.max, policy.proposal_lifetime),
        proposed_by_id=actor.user_id,
        proposed_via=actor.via,
    )
    proposal.digest = compute_digest(proposal, [])
    proposal.save()
    # An order may be in a currency that no store has, and so that has no budget yet.
    Budget.objects.get_or_create(purpose=Purpose.REFUNDS, currency=proposal.currency)
    record(
        actor,
        "proposal.created",
        proposal,
        digest=proposal.digest,
        total=proposal.total_minor,
        **({"waived": [note.code for note in terms.waived]} if terms.waived else {}),
        **({"replaces": terms.replaces} if terms.replaces else {}),
    )
    proposal_made.send(Proposal, proposal=proposal)
    proposal.status = "pending"
    return proposal


def judge(
    order: Order,
    request: ReturnRequest,
    messages: Sequence[str],
    asked_on: date,
    own: Proposal | None = None,
    entered_minor: int | None = None,
) -> tuple[Facts, Verdict]:
    skus = [new.sku for new in request.replacements] if isinstance(request, Exchange) else []
    facts = read_facts(order, skus, without=own.pk if own else None)
    store = order.store
    # Goods that have arrived since the request are on the first day of their window.
    day = min(policy_date(store), max(asked_on, facts.delivered_on or asked_on))
    return facts, decide(request, facts, settings_of(store), day, messages, entered_minor)


def require_still_allowed(proposal: Proposal) -> Facts:
    """Reloads the order. Only what the approver was shown may be waived or left in doubt."""
    entered_minor = proposal.total_minor if proposal.parsed_terms.replaces else None
    return _judge_again(proposal, entered_minor)[0]


def _judge_again(proposal: Proposal, entered_minor: int | None) -> tuple[Facts, Verdict]:
    request, terms = proposal.request, proposal.parsed_terms
    with locked(Lock.SALES):
        order = Order.objects.filter(store=proposal.store_id, number=proposal.order_number).first()
        if order is None or order.customer_id != proposal.customer_id:
            raise _changed("It is no longer this customer's, or its import has been reverted.")
        facts, verdict = judge(
            order, request, proposal.messages, terms.asked_on, proposal, entered_minor
        )
    waived = {note.code for note in terms.waived}
    for found in verdict.of_weight(Weight.BAR, Weight.RULE):
        if found.weight == Weight.BAR or found.code not in waived:
            raise Conflict(found.code, found.detail)
    if new := [note for note in notes(verdict, Weight.DOUBT) if note not in terms.doubts]:
        raise _changed(new[0].detail)
    is_same_money = (
        verdict.amount_minor == (entered_minor or proposal.total_minor)
        and verdict.estimate_minor in (None, terms.estimate_minor)
        and facts.content.currency == proposal.currency
    )
    is_same_goods = isinstance(request, Cancellation) or (
        [unit.line.sku for unit in verdict.units] == [unit.sku for unit in terms.units]
    )
    if not (is_same_money and is_same_goods):
        raise _changed("Its items or amounts are different now.")
    return facts, verdict


def reason_it_cannot_go_ahead(proposal: Proposal) -> PolicyNote | None:
    try:
        require_still_allowed(proposal)
    except Conflict as refusal:
        return PolicyNote(code=refusal.code, detail=refusal.detail)
    return None


def _changed(how: str) -> Conflict:
    return Conflict("order_changed", f"The order has changed. {how} Make a new proposal.")


def _rule(request: ReturnRequest, facts: Facts, verdict: Verdict, store: Store) -> str:
    if isinstance(request, Discretionary):
        return order_kinds()[request.kind].about
    if isinstance(request, Cancellation):
        return "A whole order can be cancelled until it ships, and all that was paid goes back."
    settings = settings_of(store)
    rule = f"Items can be returned for {settings.window_days} days from delivery."
    if facts.delivered_on:
        rule += f" This order was delivered on {facts.delivered_on}."
    if isinstance(request, Exchange):
        return f"{rule} An exchange is for another variant that is in stock, and moves no money."
    if not settings.refund_sale_items and any(unit.line.on_sale for unit in verdict.units):
        rule += " A sale item is refunded only for a defect."
    return f"{rule} A refund is what was paid, after discounts and without shipping."
