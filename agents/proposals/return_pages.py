"""Staff refund, exchange and cancel from an order's page, with the same checks and no model."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from agents.controls import budgets
from agents.controls.models import Purpose
from agents.proposals.lookup import read_facts
from agents.proposals.models import Proposal
from agents.proposals.queries import with_status
from agents.proposals.return_forms import (
    AmountForm,
    CancellationForm,
    ExchangeForm,
    RefundForm,
    ReturnForm,
)
from agents.proposals.returns import (
    enter_amount,
    propose_return,
    reason_it_cannot_go_ahead,
    replacement_of,
)
from orders.sales.models import Order
from orders.sales.queries import data_runs_to, synced_at
from tenants.accounts.actors import Role
from tenants.web.filters import page_url
from tenants.web.pages import OPERATOR, Access, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, Panel, SiteRequest, extend_page_of

_SHOWN = 50


class ReturnPages(RecordAdmin):
    @page(OPERATOR, of=Order)
    def propose_refund(self, request: SiteRequest, order: Order) -> HttpResponseBase:
        about = "A refund is what was paid for each item, with its tax and without shipping."
        return _propose(request, order, RefundForm, "a refund", about)

    @page(OPERATOR, of=Order)
    def propose_exchange(self, request: SiteRequest, order: Order) -> HttpResponseBase:
        about = "An exchange is for another variant of the same product. No money moves."
        return _propose(request, order, ExchangeForm, "an exchange", about)

    @page(OPERATOR, of=Order)
    def propose_cancellation(self, request: SiteRequest, order: Order) -> HttpResponseBase:
        about = "This cancels the whole order, and gives back all that was paid."
        return _propose(request, order, CancellationForm, "a cancellation", about)

    @page(Access(Role.APPROVER))
    def amount(self, request: SiteRequest, proposal: Proposal) -> HttpResponseBase:
        def enter(form: AmountForm) -> str:
            amount = form.cleaned_data["amount"]
            return page_url(
                enter_amount(actor=request.actor, proposal=proposal, amount_minor=amount)
            )

        order = _order_of(proposal)
        if order is None or proposal.parsed_terms.estimate_minor is None:
            return redirect(page_url(proposal))
        items = "; ".join(piece.item for piece in proposal.parsed_terms.units)
        return form_page(
            request,
            AmountForm(read_facts(order), proposal.total_minor, **posted(request)),
            enter,
            title="Enter the amount",
            about=(
                f"Look up in the shop what was paid for: {items}. Count its tax, and leave out "
                "shipping. Nothing happens until it is approved, on the next page."
            ),
            submit="Use this amount",
            record=proposal,
            crumbs=self.crumbs(proposal),
        )


def _order_of(proposal: Proposal) -> Order | None:
    if not proposal.is_return:
        return None
    return Order.objects.filter(store=proposal.store_id, number=proposal.order_number).first()


def _propose(
    request: SiteRequest, order: Order, kind: type[ReturnForm], what: str, about: str
) -> HttpResponseBase:
    def propose(form: ReturnForm) -> str:
        proposal = propose_return(
            actor=request.actor,
            order=order,
            request=form.request(),
            exception_reason=form.cleaned_data.get("exception_reason", ""),
        )
        return page_url(proposal)

    may_except = request.actor.has(Role.APPROVER)
    return form_page(
        request,
        kind(order.store, read_facts(order), may_except=may_except, **posted(request)),
        propose,
        title=f"Propose {what}",
        about=f"{about} Nothing happens until it is approved, on the next page.",
        submit="Propose",
        record=order,
        crumbs=[Link(f"Order {order}", page_url(order))],
    )


@extend_page_of(Order)
def returns_of_an_order(request: SiteRequest, order: Order) -> Iterator[Link | Panel]:
    facts = read_facts(order)
    if OPERATOR.allows(request) and order.is_purchase and not facts.is_cancelled_by_us:
        has_units = bool(facts.open_units(1))
        for kind, label, applies in (
            ("refund", "Refund items", has_units),
            ("exchange", "Exchange items", has_units),
            ("cancellation", "Cancel the order", not facts.claimed),
        ):
            if applies:
                yield Link(
                    label, reverse(f"tenant:agents_proposal_propose_{kind}", args=[order.pk])
                )
    proposals = with_status().filter(store=order.store_id, order_number=order.number)
    if latest := proposals.select_related("execution").order_by("-created_at")[:_SHOWN]:
        yield Panel("agents/order_returns.html", {"proposals": latest, "left": facts.left_minor})


def return_context(proposal: Proposal) -> dict[str, Any]:
    """What the approver is shown."""
    store = proposal.store
    return {
        "template": "agents/return_proposal.html",
        "terms": proposal.parsed_terms,
        "order": _order_of(proposal),
        "replacement": replacement_of(proposal),
        "budget": budgets.standing(Purpose.REFUNDS, proposal.currency),
        "runs_to": data_runs_to(store),
        "synced_at": synced_at(store),
        "objection": reason_it_cannot_go_ahead(proposal) if proposal.status == "pending" else None,
    }
