"""Staff refund, exchange and cancel from an order's page, with the same checks and no model."""

from collections.abc import Callable, Iterator
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from agents.actions.base import OrderAction
from agents.actions.discretionary import DiscretionaryAction
from agents.actions.registry import order_kinds
from agents.controls import budgets
from agents.proposals.forms import AmountForm, ReturnForm
from agents.proposals.lookup import read_facts
from agents.proposals.models import Proposal
from agents.proposals.queries import with_status
from agents.proposals.returns import (
    enter_amount,
    propose_return,
    reason_it_cannot_go_ahead,
    replacement_of,
)
from orders.connectors.registry import connector_for
from orders.returns.facts import Facts
from orders.sales.models import Order
from orders.sales.queries import data_runs_to, synced_at
from tenants.accounts.actors import Actor, Role
from tenants.web.filters import page_url
from tenants.web.pages import Access, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, Panel, SiteRequest, extend_page_of

_SHOWN = 50


class ReturnPages(RecordAdmin):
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
        what = f"{items}, without shipping" if items else "the shipping"
        return form_page(
            request,
            AmountForm(read_facts(order), proposal.total_minor, **posted(request)),
            enter,
            title="Enter the amount",
            about=(
                f"Look up in the shop what was paid for: {what}. Count its tax. "
                "Nothing happens until it is approved, on the next page."
            ),
            submit="Use this amount",
            record=proposal,
            crumbs=self.crumbs(proposal),
        )


def _order_of(proposal: Proposal) -> Order | None:
    if not proposal.is_return:
        return None
    return Order.objects.filter(store=proposal.store_id, number=proposal.order_number).first()


def propose_from_an_order(
    kind: type[OrderAction], request: SiteRequest, order: Order
) -> HttpResponseBase:
    def propose(**asked: Any) -> str:
        return page_url(propose_return(actor=request.actor, order=order, **asked))

    return return_form_page(kind, request, order, propose, [])


def return_form_page(
    kind: type[OrderAction],
    request: SiteRequest,
    order: Order,
    propose: Callable[..., str],
    crumbs: list[Link],
) -> HttpResponseBase:
    """`propose` takes the `request` and the `exception_reason`, and returns where to go next."""

    def act(form: ReturnForm) -> str:
        reason = form.cleaned_data.get("exception_reason", "")
        return propose(request=form.action, exception_reason=reason)

    may_except = request.actor.has(Role.APPROVER) and not issubclass(kind, DiscretionaryAction)
    return form_page(
        request,
        ReturnForm(kind, order.store, read_facts(order), may_except=may_except, **posted(request)),
        act,
        title=f"Propose {kind.noun}",
        about=f"{kind.about} Nothing happens until it is approved, on the next page.",
        submit="Propose",
        record=order,
        crumbs=[*crumbs, Link(f"Order {order}", page_url(order))],
    )


def kinds_offered(actor: Actor, order: Order, facts: Facts) -> list[type[OrderAction]]:
    """What this person may propose on the order, and the store's connector can carry out."""
    if not actor.has(Role.OPERATOR) or not order.is_returnable or facts.is_cancelled_by_us:
        return []
    supported = connector_for(order.store).supported_actions
    return [
        kind
        for kind in order_kinds().values()
        if actor.has(kind.role) and kind.connector_kind() in supported and kind.applies_to(facts)
    ]


@extend_page_of(Order)
def returns_of_an_order(request: SiteRequest, order: Order) -> Iterator[Link | Panel]:
    facts = read_facts(order)
    for kind in kinds_offered(request.actor, order, facts):
        url = reverse(f"tenant:agents_proposal_{kind.page_name()}", args=[order.pk])
        yield Link(kind.button, url)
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
        "budget": budgets.standing(proposal.kind.budget, proposal.currency),
        "runs_to": data_runs_to(store),
        "synced_at": synced_at(store),
        "objection": reason_it_cannot_go_ahead(proposal) if proposal.status == "pending" else None,
    }
