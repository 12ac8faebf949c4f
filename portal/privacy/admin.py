from collections.abc import Iterator

from django import forms
from django.contrib import admin
from django.http import HttpResponseBase
from django.urls import reverse

from agents.support.models import Conversation
from orders.sales.erased import is_erased
from orders.sales.models import Customer, Erasure
from portal.privacy.erasure import erase_shopper
from portal.privacy.export import shopper_download
from portal.privacy.shoppers import shopper_of
from tenants.accounts.actors import Role
from tenants.web.filters import page_url
from tenants.web.pages import OWNER, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site


class EraseForm(forms.Form):
    understood = forms.BooleanField(label="I understand that this cannot be undone")


@admin.register(Erasure, site=tenant_site)
class ErasureAdmin(RecordAdmin):
    access = OWNER
    intro = "Their orders still count in the figures. Imports and syncs leave their details out."
    when_empty = "Nobody has been erased. To erase a shopper, open their customer page."
    list_display = ("alias", "store", "erased_at")
    list_select_related = ("store",)
    ordering = ("-pk",)

    @page(OWNER, of=Customer)
    def export(self, request: SiteRequest, customer: Customer) -> HttpResponseBase:
        return shopper_download(actor=request.actor, about=customer)

    @page(OWNER, of=Customer)
    def erase(self, request: SiteRequest, customer: Customer) -> HttpResponseBase:
        customers = Link("Customers", reverse("tenant:orders_customer_changelist"))
        return self._erase_page(request, customer, customers)

    @page(OWNER, of=Conversation)
    def export_sender(self, request: SiteRequest, conversation: Conversation) -> HttpResponseBase:
        return shopper_download(actor=request.actor, about=conversation)

    @page(OWNER, of=Conversation)
    def erase_sender(self, request: SiteRequest, conversation: Conversation) -> HttpResponseBase:
        inbox = Link("Inbox", reverse("tenant:agents_conversation_changelist"))
        return self._erase_page(request, conversation, inbox)

    def _erase_page(
        self, request: SiteRequest, about: Customer | Conversation, listed_in: Link
    ) -> HttpResponseBase:
        shopper, back = shopper_of(about), page_url(about)

        def erase(form: EraseForm) -> str:
            erase_shopper(actor=request.actor, shopper=shopper)
            return done(request, "The shopper's details have been erased.", back)

        return form_page(
            request,
            EraseForm(**posted(request)),
            erase,
            title="Erase this shopper",
            submit="Erase for good",
            template="portal/erase_shopper.html",
            dangerous=True,
            record=about,
            crumbs=[listed_in, Link(str(about), back)],
            records=shopper.records,
            similar=shopper.similar()[:20],
        )


@extend_page_of(Customer)
def privacy_links(request: SiteRequest, customer: Customer) -> Iterator[Link]:
    if not request.actor.has(Role.OWNER):
        return
    yield Link("Export their data", reverse("tenant:orders_erasure_export", args=[customer.pk]))
    if is_erased(customer):
        yield Link("All erased customers", reverse("tenant:orders_erasure_changelist"))
    else:
        yield Link("Erase", reverse("tenant:orders_erasure_erase", args=[customer.pk]))


@extend_page_of(Conversation)
def privacy_links_of_a_sender(request: SiteRequest, conversation: Conversation) -> Iterator[Link]:
    """Someone who is no customer has no page of their own."""
    if OWNER.allows(request) and not conversation.customer_id and "@" in conversation.address:
        for label, name in (("Export the sender's data", "export"), ("Erase the sender", "erase")):
            yield Link(
                label, reverse(f"tenant:orders_erasure_{name}_sender", args=[conversation.pk])
            )
