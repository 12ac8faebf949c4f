from typing import Any

from django.contrib import admin
from django.db import connection
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.template.defaultfilters import date as as_day
from django.urls import reverse

from orders.forecast.definitions import OVERDUE
from orders.returns.models import Claim
from orders.returns.queries import facts_of
from orders.sales.consent_services import record_consent
from orders.sales.erased import is_erased
from orders.sales.forms import ConsentForm
from orders.sales.models import Customer, Order, Product
from orders.sales.queries import in_named_stores
from orders.sales.rules import LeftOut, OrderContent
from orders.sales.search_index import CUSTOMER_INDEX, ORDER_INDEX
from orders.sales.search_list import SearchedList
from orders.value.customer_list import CustomerList
from orders.value.customers import RISK_DEFINITION, SPEND_DEFINITION, value_of
from tenants.accounts.actors import Role
from tenants.web.filters import badge, money, percent
from tenants.web.pages import OPERATOR, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site
from tenants.web.stretches import StretchedList

_SHOWN = 50


class SalesAdmin(RecordAdmin):
    ordering = ("-pk",)
    list_select_related: Any = ("store",)
    kind: str
    unindexed_filters = ("status", "consent")

    def get_queryset(self, request: Any) -> QuerySet[Any]:
        """Filters by store, so that a small tenant's list does not read a large neighbour's rows.

        On SQLite it does not, since the planner would then sort all the rows of a large tenant.
        """
        rows: QuerySet[Any] = super().get_queryset(request)
        return in_named_stores(rows) if connection.vendor == "postgresql" else rows

    def get_changelist(self, request: Any, **kwargs: Any) -> Any:
        return SearchedList

    def list_links(self, request: SiteRequest) -> list[Link]:
        url = f"{reverse('tenant:orders_import_upload')}?kind={self.kind}"
        return [Link(f"Import {self.kind}", url)] if request.actor.has(Role.OPERATOR) else []

    def get_search_results(
        self, request: Any, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        return queryset, False  # `SearchedList` searches, since it knows which page is wanted.


@admin.register(Customer, site=tenant_site)
class CustomerAdmin(SalesAdmin):
    kind = "customers"
    intro = (
        "Each record belongs to one store. Search by name, e-mail, phone, address or order. "
        f"{RISK_DEFINITION}"
    )
    when_empty = "Customers come from your order and customer files. Import one to begin."
    template = "orders/customer.html"
    list_before_template = "orders/customer_list_intro.html"
    sortable_by = ("order_count", "total_spent_minor", "last_order_on", "risk")  # type: ignore[assignment]
    list_display = ("reference", "name", "email", *sortable_by, "consent_badge", "store")
    list_filter = ("store", "consent")
    search_fields = tuple(CUSTOMER_INDEX.fields)

    def get_changelist(self, request: Any, **kwargs: Any) -> Any:
        return CustomerList

    @admin.display(description="customer")
    def reference(self, customer: Customer) -> str:
        return customer.ref

    @admin.display(description="orders", ordering="order_count")
    def order_count(self, valued: Any) -> str:
        return f"{valued.order_count:,}"

    @admin.display(description="total spend", ordering="total_spent_minor")
    def total_spent_minor(self, valued: Any) -> str:
        return money(valued.total_spent_minor, valued.store.currency)

    @admin.display(description="last order", ordering="last_order_on")
    def last_order_on(self, valued: Any) -> str | None:
        return as_day(valued.last_order_on) or None

    @admin.display(description="risk", ordering="risk")
    def risk(self, valued: Any) -> str | None:
        return None if valued.risk is None else percent(valued.risk)

    @admin.display(description="consent")
    def consent_badge(self, customer: Customer) -> str:
        return badge(customer.consent)

    def record_context(self, request: SiteRequest, record: Customer) -> dict[str, Any]:
        parts = (record.address, record.address2, record.city, record.region, record.postcode)
        valued, forecast = value_of(record)
        return {
            "valued": valued,
            "forecast": forecast,
            "definitions": (SPEND_DEFINITION, RISK_DEFINITION, OVERDUE),
            "address": ", ".join(filter(None, (*parts, record.country))),
            "may_correct_consent": OPERATOR.allows(request) and not is_erased(record),
        }

    @page(OPERATOR)
    def correct_consent(self, request: SiteRequest, customer: Customer) -> HttpResponseBase:
        def save(form: ConsentForm) -> str:
            record_consent(
                actor=request.actor,
                store=customer.store,
                email=customer.email,
                customer=customer,
                **form.cleaned_data,
            )
            return done(request, "Their consent is recorded.", self.url("change", customer))

        return form_page(
            request,
            ConsentForm(**posted(request)),
            save,
            title="Correct consent",
            about="This takes the place of whatever they have said so far, an unsubscribe "
            "included. It covers every record of this store with their e-mail address.",
            submit="Record it",
            record=customer,
            crumbs=self.crumbs(customer),
        )


class LeftOutFilter(admin.SimpleListFilter):
    title, parameter_name = "reason for not counting", "left_out"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        return [(reason, reason.capitalize()) for reason in LeftOut.values]

    def queryset(self, request: Any, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(left_out=self.value()) if self.value() else queryset


@admin.register(Order, site=tenant_site)
class OrderAdmin(SalesAdmin):
    kind = "orders"
    intro = "Orders as their newest export has them. Search by order number or customer."
    when_empty = "Import an order export from your shop to begin."
    template = "orders/order.html"
    list_display = ("number", "placed_on", "buyer", "status_badge", "total", "store")
    list_filter = ("store", "status", LeftOutFilter)
    list_select_related = ("store", "customer")
    search_fields = tuple(ORDER_INDEX.fields)

    @admin.display(description="customer")
    def buyer(self, order: Order) -> str:
        return str(order.customer or "Guest")

    @admin.display(description="status")
    def status_badge(self, record: Order) -> str:
        return badge(record.left_out or record.status)

    @admin.display(description="total")
    def total(self, order: Order) -> str:
        return money(order.total_minor, order.currency)

    def record_context(self, request: SiteRequest, record: Order) -> dict[str, Any]:
        versions = record.versions.order_by("-pk")[:_SHOWN]
        claims = Claim.objects.filter(store=record.store_id, order_number=record.number)
        return {
            "title": f"Order {record}",
            "facts": facts_of(record, ()) if claims.exists() else None,
            "lines": record.lines.order_by("number"),
            "versions": [(v.replaced_at, OrderContent.from_json(v.content)) for v in versions],
        }


@admin.register(Product, site=tenant_site)
class ProductAdmin(SalesAdmin):
    kind = "products"
    intro = "Each variant that a store sells. Search by a whole SKU."
    when_empty = (
        "The products' figures need no catalogue. For exchanges and categories, import a file "
        "with each variant's SKU, price, stock and category."
    )
    list_display = ("sku", "name", "variant", "category", "price", "stock", "store")
    list_filter = ("store",)
    search_fields = ("sku",)

    def get_changelist(self, request: Any, **kwargs: Any) -> Any:
        return StretchedList

    def get_search_results(
        self, request: Any, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        sku = search_term.strip()
        found = in_named_stores(queryset).filter(sku__in={sku, sku.lower(), sku.upper()})
        return found if sku else queryset, False

    def crumbs(self, record: Any = None) -> list[Link]:
        return [Link("Catalogue", self.url())]

    def list_links(self, request: SiteRequest) -> list[Link]:
        figures = Link("See the products' figures", reverse("tenant:products"), primary=True)
        return [figures, *super().list_links(request)]

    @admin.display(description="price")
    def price(self, product: Product) -> str:
        return (
            ""
            if product.price_minor is None
            else money(product.price_minor, product.store.currency)
        )
