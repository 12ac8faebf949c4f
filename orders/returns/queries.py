from collections import Counter
from collections.abc import Collection, Iterable
from datetime import date, datetime
from itertools import takewhile
from uuid import UUID

from django.conf import settings
from django.db.models import Count, Q, QuerySet, Sum

from orders.returns.facts import Facts, Variant
from orders.returns.matching import Payment
from orders.returns.models import MOVE_NO_MONEY, Claim, ClaimedUnit, Delivery, ReturnSettings
from orders.returns.policy import Settings
from orders.returns.pricing import as_taxed
from orders.returns.quotes import quotes_of
from orders.returns.shop_refunds import refunds_of
from orders.returns.tax_rates import TaxedOrder
from orders.sales.models import Order, Product
from orders.sales.order_book import read_orders
from orders.sales.rules import REMOVED
from tenants.accounts.models import Store
from tenants.database.bulk import any_of

# How many orders on each side of one are read to learn how its store charges tax.
_TAX_SAMPLE = 10


def policy_date(store: Store) -> date:
    return settings.SUPPORT_TODAY or store.today()


def settings_of(store: Store) -> Settings:
    row = ReturnSettings.objects.filter(store=store).first()
    return Settings(row.window_days, row.refund_sale_items) if row else Settings()


def find_order(orders: QuerySet[Order], number: str) -> Order | None:
    """People and models drop the # that some shops put before an id."""
    found = orders.filter(number__in=(number, f"#{number}")).select_related("store")
    return min(found, key=lambda order: len(order.number), default=None)


def facts_of(
    order: Order,
    source_columns: Collection[str],
    *,
    skus: Collection[str] = (),
    without: UUID | None = None,
) -> Facts:
    """`skus` are the replacements in question. `without` is a claim that is being checked again."""
    store = order.store
    content = read_orders(Order.objects.filter(pk=order.pk))[0].content
    own = Q(store=store, order_number=order.number)
    every_claim = list(Claim.objects.filter(own).order_by("created_at"))
    claims = [claim for claim in every_claim if claim.pk != without]
    # A later claim was judged with this one counted, so only its money and units matter here.
    earlier = Counter[str]()
    for claim in takewhile(lambda claim: claim.pk != without, every_claim):
        earlier[claim.kind] += claim.amount_minor
    units = ClaimedUnit.objects.filter(claim__in=claims)
    if content.delivered_at:
        delivered_on: date | None = content.delivered_at.astimezone(store.zone).date()
    else:
        delivered_on = Delivery.objects.filter(own).values_list("delivered_on", flat=True).first()
    wanted = {*skus, *(line.sku for line in content.lines)} if skus else set()
    products = Product.objects.filter(any_of("sku", wanted), store=store) if wanted else []
    return Facts(
        order.number,
        content,
        delivered_on,
        source_has_shipping="shipped_at" in source_columns,
        source_has_deliveries="delivered_at" in source_columns,
        claimed_by_us=dict(units.values_list("name", "claim__kind")),
        is_cancelled_by_us="cancellation" in earlier,
        earlier=earlier,
        payments=[payment_of(claim) for claim in claims if claim.kind not in MOVE_NO_MONEY],
        shop_refunds=refunds_of(store.pk, [order.number])[order.number, order.placed_on],
        variants=_variants(store, products, content.currency, without),
        taxed_nearby=_taxed_near(order) if content.tax_minor else (),
        quotes=quotes_of(store, order.number),
        is_removed=order.left_out in REMOVED,
    )


def _taxed_near(order: Order) -> list[TaxedOrder]:
    """Reads the orders with neighbouring ids, which are near in time and quick to find."""
    others = Order.objects.filter(store=order.store_id, tax_minor__gt=0, left_out="")
    before = read_orders(others.filter(pk__lt=order.pk).order_by("-pk")[:_TAX_SAMPLE])
    after = read_orders(others.filter(pk__gt=order.pk).order_by("pk")[:_TAX_SAMPLE])
    return [taxed for stored in before + after if (taxed := as_taxed(stored.content))]


def payment_of(claim: Claim) -> Payment:
    return Payment(
        claim.pk,
        claim.amount_minor,
        claim.unexplained_before_minor,
        is_made=claim.status != Claim.Status.HELD,
        is_confirmed=claim.status in (Claim.Status.DONE, Claim.Status.MATCHED),
        approved_at=claim.created_at,
        key=claim.key,
        reference=claim.reference,
    )


def partly_refunded_minor(store: Store, order_number: str) -> int:
    """A later refund of units may be less than was paid for them, by up to this much."""
    claims = Claim.objects.filter(store=store, order_number=order_number, kind="partial_refund")
    return int(claims.aggregate(total=Sum("amount_minor", default=0))["total"])


def still_to_send(store: Store, counted_at: datetime) -> dict[str, int]:
    """By SKU, the replacements that are recorded here and that the shop's count still holds."""
    sent_since = Q(created_at__gt=counted_at) & ~Q(status=Claim.Status.HELD)
    claims = Claim.objects.filter(Q(status=Claim.Status.TO_DO) | sent_since, store=store)
    return _replacements(claims)


def _replacements(claims: QuerySet[Claim]) -> dict[str, int]:
    pieces = ClaimedUnit.objects.filter(claim__in=claims).order_by()
    return dict(pieces.values_list("replacement_sku").annotate(count=Count("pk")))


def variants_like(store: Store, sku: str) -> list[Variant]:
    """Every variant of the product that has this SKU."""
    products = Product.objects.filter(store=store).order_by("pk")
    product = products.filter(sku=sku).first()
    if product is None:
        return []
    if product.external_id:
        family = Q(external_id=product.external_id)
    else:
        family = Q(name=product.name) if product.name else Q(pk=product.pk)
    return list(_variants(store, products.filter(family), store.currency).values())


def _variants(
    store: Store, products: Iterable[Product], currency: str, without: UUID | None = None
) -> dict[str, Variant]:
    if not products:
        return {}
    held = Claim.objects.filter(~Q(pk=without), store=store, status=Claim.Status.HELD)
    reserved = _replacements(held)
    return {
        product.sku: Variant(
            product.sku,
            product.external_id,
            product.name,
            product.variant,
            product.price_minor if currency == store.currency else None,
            None if product.stock is None else product.stock - reserved.get(product.sku, 0),
        )
        for product in products
    }
