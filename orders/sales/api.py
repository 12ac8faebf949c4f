from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from pydantic import AfterValidator, Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orders.forecast.queries import latest_forecasts
from orders.imports.reading.fields import read_email
from orders.sales.changes import changed_since
from orders.sales.consent_rules import NotApplied
from orders.sales.consent_services import record_consent
from orders.sales.listing import in_order
from orders.sales.models import Customer, Order, OrderLine, Product, RemovedOrder
from orders.sales.queries import in_named_stores, with_ref
from orders.sales.rules import Consent
from orders.sales.search import Search
from orders.sales.text_match import split_labels
from orders.value.customers import RISK_DEFINITION, value_of, with_value
from orders.value.ranking import Sort, ranked
from tenants.accounts.actors import Role
from tenants.accounts.models import Store
from tenants.accounts.queries import store_by_code
from tenants.base.refusals import invalid
from tenants.base.schemas import Moment, Name, Sentence, StrictSchema
from tenants.database.planning import checked_last
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi

Since = Annotated[Moment, AfterValidator(lambda at: at.replace(tzinfo=at.tzinfo or UTC))]
_SEARCH = "The start of any word of a name, e-mail, phone, address, customer id or order number."
_SINCE = "Only those whose `updated_at` is this or later, in that order. With no offset it is UTC."


class CustomerFilter(StoreFilter):
    email: Sentence | None = Field(None, description="A whole address, in any case.")
    search: Sentence | None = Field(None, description=_SEARCH)
    ref: Sentence | None = None
    consent: Sentence | None = None
    tag: Sentence | None = None
    sort: Sort | None = None


class OrderFilter(StoreFilter):
    order_id: Sentence | None = None
    status: Sentence | None = None
    customer: str | None = Field(None, pattern="^[0-9]{1,18}$", description="A customer's `id`.")
    search: Sentence | None = Field(None, description=_SEARCH)
    updated_since: Since | None = Field(None, description=_SINCE)


class RemovedOrderFilter(StoreFilter):
    updated_since: Since = Field(datetime(1970, 1, 1, tzinfo=UTC), description=_SINCE)


class BriefCustomerSerializer(RecordSerializer):
    """A viewer exports no contacts, so for one the name, e-mail and phone are null."""

    ref = serializers.CharField()
    name = serializers.CharField(allow_null=True)
    email = serializers.CharField(allow_null=True)
    phone = serializers.CharField(allow_null=True)
    tags = serializers.SerializerMethodField()
    shop_tags = serializers.SerializerMethodField()

    class Meta:
        model = Customer
        fields = (
            *("id", "ref", "store", "name", "email", "phone", "country"),
            *("consent", "consent_at", "consent_source", "tags", "shop_tags"),
        )

    def to_representation(self, instance: Customer) -> dict[str, Any]:
        hidden = () if self.context["actor"].has(Role.OPERATOR) else ("name", "email", "phone")
        return {**super().to_representation(instance), **dict.fromkeys(hidden)}

    def get_tags(self, customer: Customer) -> list[str]:
        return sorted(tag.tag for tag in customer.tags.all())

    def get_shop_tags(self, customer: Customer) -> list[str]:
        return split_labels(customer.shop_tags)


class CustomerSerializer(BriefCustomerSerializer):
    """Linked records share their figures. Those from the forecast are null where there is none."""

    order_count = serializers.IntegerField()
    total_spent_minor = serializers.IntegerField()
    currency = serializers.CharField(source="store.currency")
    first_order_on = serializers.DateField(allow_null=True)
    last_order_on = serializers.DateField(allow_null=True)
    risk = serializers.FloatField(allow_null=True, help_text=RISK_DEFINITION)
    days_overdue = serializers.IntegerField(allow_null=True)
    expected_spend_minor = serializers.IntegerField(allow_null=True)

    class Meta(BriefCustomerSerializer.Meta):
        fields = (  # type: ignore[assignment]
            *BriefCustomerSerializer.Meta.fields,
            *("order_count", "total_spent_minor", "currency", "first_order_on", "last_order_on"),
            *("risk", "days_overdue", "expected_spend_minor"),
        )


class LineSerializer(serializers.ModelSerializer[OrderLine]):
    quantity = serializers.FloatField()

    class Meta:
        model = OrderLine
        fields = (
            *("number", "sku", "product", "variant", "category", "quantity"),
            *("gross_minor", "discount_minor", "on_sale"),
        )


class OrderSerializer(RecordSerializer):
    order_id = serializers.CharField(source="number")
    customer_ref = serializers.CharField(source="customer.ref", allow_null=True)
    lines = LineSerializer(many=True)
    updated_at = serializers.DateTimeField(source="changed_at", help_text="Its last change here.")

    class Meta:
        model = Order
        fields = (
            *("id", "order_id", "store", "customer", "customer_ref", "placed_at", "placed_on"),
            *("status", "currency", "total_minor", "refunded_minor", "shipping_minor"),
            *("discount_minor", "tax_minor", "shipped_at", "delivered_at", "tracking"),
            *("is_purchase", "is_credit_note", "left_out", "lines", "updated_at"),
        )


class RemovedOrderSerializer(RecordSerializer):
    order_id = serializers.CharField(source="number")
    updated_at = serializers.DateTimeField(source="changed_at", help_text="When it was deleted.")

    class Meta:
        model = RemovedOrder
        fields = ("id", "order_id", "store", "updated_at")


class ProductSerializer(RecordSerializer):
    product_id = serializers.CharField(source="external_id")
    product = serializers.CharField(source="name")
    currency = serializers.CharField(source="store.currency")

    class Meta:
        model = Product
        fields = (
            *("id", "store", "sku", "product_id", "product", "variant", "category"),
            *("price_minor", "currency", "stock"),
        )


def for_listing(customers: QuerySet[Customer]) -> QuerySet[Customer]:
    return customers.select_related("store").prefetch_related("tags")


def _search_for(query: Any) -> Search:
    return Search(query.search, store_by_code(query.store).pk if query.store else None)


class CustomerApi(TenantApi):
    """Customer records. Each belongs to one store."""

    queryset = for_listing(Customer.objects.all())
    serializer_class = CustomerSerializer
    query_schemas = {"list": CustomerFilter}

    def list(self, request: Request) -> Response:
        """With `sort`, only those who have purchased, and of linked records only the oldest."""
        stores = [store_by_code(self.query.store)] if self.query.store else [*Store.objects.all()]
        customers, forecasts = self.filter_queryset(self.get_queryset()), latest_forecasts(stores)
        valued = with_value(customers, forecasts)
        sort, search = self.query.sort, self.query.search
        if sort and search:
            raise invalid("Give either sort or search, and not both.")
        if search:
            ids, cursor = _search_for(self.query).page(customers, *self.page_asked())
        elif sort:
            ids, cursor = ranked(customers, sort, stores, forecasts).page(*self.page_asked())
        else:
            return self.respond_with_page(valued, CustomerSerializer)
        return self.respond_with_rows(in_order(valued, ids), CustomerSerializer, cursor)

    def retrieve(self, request: Request, pk: str) -> Response:
        return self.respond(value_of(self.get_object())[0])

    def apply_filter(self, queryset: Any, name: str, value: Any) -> Any:
        if name in ("sort", "search"):
            return queryset
        if name == "email":
            email = read_email(value)
            is_address = email and isinstance(email, str)
            return in_named_stores(queryset).filter(email=email) if is_address else queryset.none()
        if name == "ref":
            return with_ref(in_named_stores(queryset), value)
        return super().apply_filter(queryset, "tags__tag" if name == "tag" else name, value)


class OrderApi(RetrieveModelMixin, TenantApi):
    """Orders, as their newest version has them."""

    queryset = Order.objects.select_related("store", "customer").prefetch_related("lines")
    serializer_class = OrderSerializer
    query_schemas = {"list": OrderFilter, "removed": RemovedOrderFilter}

    def list(self, request: Request) -> Response:
        orders = self.filter_queryset(self.get_queryset())
        since, search = self.query.updated_since, self.query.search
        if since and search:
            raise invalid("Give either updated_since or search, and not both.")
        if search:
            ids, cursor = _search_for(self.query).page(orders, *self.page_asked())
            page = in_order(orders, ids)
        elif since:
            rows = orders if self.query.customer or self.query.order_id else checked_last(orders)
            page, cursor = changed_since(rows, since, *self.page_asked())
        else:
            return self.respond_with_page(orders, OrderSerializer)
        return self.respond_with_rows(page, OrderSerializer, cursor)

    @extend_schema(responses=RemovedOrderSerializer(many=True))
    @action(detail=False)
    def removed(self, request: Request) -> Response:
        """Orders that a revert deleted, and credit notes that became their sale's refund."""
        removed = self.filter_queryset(RemovedOrder.objects.select_related("store"))
        page, cursor = changed_since(removed, self.query.updated_since, *self.page_asked())
        return self.respond_with_rows(page, RemovedOrderSerializer, cursor)

    def apply_filter(self, queryset: Any, name: str, value: Any) -> Any:
        if name in ("search", "updated_since"):
            return queryset
        if name == "order_id":
            return in_named_stores(queryset).filter(number=value)
        return super().apply_filter(queryset, name, value)


class ProductApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Product variants, with their prices and stock."""

    queryset = Product.objects.select_related("store")
    serializer_class = ProductSerializer
    query_schemas = {"list": StoreFilter}


def _address(text: str) -> str:
    """Spelt as an import would store it."""
    email = read_email(text)
    if not email or not isinstance(email, str):
        raise ValueError("this is not an e-mail address")
    return email


class NewConsent(StrictSchema):
    store: Sentence
    email: Annotated[Sentence, AfterValidator(_address)]
    consent: Literal["yes", "no"]
    source: Name
    at: Moment | None = None


class ConsentSerializer(serializers.Serializer[Any]):
    store = serializers.CharField()
    email = serializers.CharField()
    consent = serializers.ChoiceField(Consent.choices)
    not_applied = serializers.ChoiceField(NotApplied.choices, allow_null=True)
    customers = serializers.ListField(child=serializers.IntegerField())


class ConsentApi(TenantApi):
    """Records a yes or a no to marketing for every record of a store with that address."""

    serializer_class = ConsentSerializer

    @extend_schema(request=NewConsent, responses={201: ConsentSerializer})
    def create(self, request: Request) -> Response:
        new = self.body(NewConsent)
        store = store_by_code(new.store)
        records, not_applied = record_consent(
            actor=self.actor,
            store=store,
            email=new.email,
            consent=new.consent,
            source=new.source,
            at=new.at and new.at.replace(tzinfo=new.at.tzinfo or store.zone),
        )
        answer = {
            "store": store.code,
            "email": new.email,
            "consent": records[0].consent,
            "not_applied": not_applied,
            "customers": [customer.pk for customer in records],
        }
        return self.respond(answer, 201)
