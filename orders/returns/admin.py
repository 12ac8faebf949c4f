from collections.abc import Iterator

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.urls import reverse

from orders.returns.forms import DeliveriesForm, DeliveryForm, ReturnsPolicyForm
from orders.returns.models import Delivery
from orders.returns.policy import Settings
from orders.returns.queries import settings_of
from orders.returns.services import enter_deliveries, set_returns_policy
from orders.sales.models import Order
from tenants.accounts.models import Store
from tenants.web.filters import page_url
from tenants.web.pages import OPERATOR, OWNER, done, form_page, posted, render_page
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site


@admin.register(Delivery, site=tenant_site)
class DeliveryAdmin(RecordAdmin):
    intro = "Dates that people entered, for orders whose export has none. Returns run from them."
    when_empty = "Where your export has no delivery dates, enter them here or on an order's page."
    list_display = ("order_number", "delivered_on", "store")
    list_select_related = ("store",)
    ordering = ("-pk",)

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Enter dates", self.url("new"), True)] * OPERATOR.allows(request)

    @page(OPERATOR, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        def enter(form: DeliveriesForm) -> str:
            count = enter_deliveries(actor=request.actor, **form.cleaned_data)
            return done(request, f"Dates entered: {count:,}.", self.url())

        form = DeliveriesForm(**posted(request))
        return form_page(
            request, form, enter, title="Enter delivery dates", submit="Save", crumbs=self.crumbs()
        )

    @page(OPERATOR, of=Order)
    def enter(self, request: SiteRequest, order: Order) -> HttpResponseBase:
        def enter(form: DeliveryForm) -> str:
            days = {order.number: form.cleaned_data["delivered_on"]}
            enter_deliveries(actor=request.actor, store=order.store, days=days)
            return done(request, "The delivery date is saved.", page_url(order))

        entered = _entered(order).values_list("delivered_on", flat=True).first()
        return form_page(
            request,
            DeliveryForm(initial={"delivered_on": entered}, **posted(request)),
            enter,
            title="Enter the delivery date",
            submit="Save",
            record=order,
            crumbs=[Link(f"Order {order}", page_url(order))],
        )

    @page(OWNER, of=Store)
    def returns_policy(self, request: SiteRequest, store: Store) -> HttpResponseBase:
        def save(form: ReturnsPolicyForm) -> str:
            limit = form.cleaned_data.pop("auto_approve_up_to_minor")
            settings = Settings(**form.cleaned_data)
            set_returns_policy(
                actor=request.actor, store=store, settings=settings, auto_approve_up_to_minor=limit
            )
            return done(request, "The returns policy is saved.", back.url)

        back = Link("Returns policy", reverse("tenant:returns_policy"))
        form = ReturnsPolicyForm(store, **posted(request))
        return form_page(
            request, form, save, title=str(store), submit="Save", record=store, crumbs=[back]
        )


@tenant_site.page("returns-policy/", "returns_policy")
def returns_policy_page(request: SiteRequest) -> HttpResponseBase:
    context = {
        "title": "Returns policy",
        "stores": [(store, settings_of(store)) for store in Store.objects.all()],
        "may_change": OWNER.allows(request),
    }
    return render_page(request, "orders/returns_policy.html", context)


@extend_page_of(Order)
def delivery_link(request: SiteRequest, order: Order) -> Iterator[Link]:
    if OPERATOR.allows(request) and order.is_returnable and not order.delivered_at:
        entered = _entered(order).first()
        label = (
            f"Delivered {entered.delivered_on}: change" if entered else "Enter the delivery date"
        )
        yield Link(label, reverse("tenant:orders_delivery_enter", args=[order.pk]))


def _entered(order: Order) -> QuerySet[Delivery]:
    return Delivery.objects.filter(store=order.store_id, order_number=order.number)
