"""A random shop whose orders have several lines, and its product figures in plain Python."""

from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from math import floor
from random import Random

from orders.sales import links
from orders.sales.models import Customer
from tenants.database.locks import Lock, locked
from tests.support.plain_shop import STATUSES, day
from tests.support.shop import Shop

# The SKU and name on a line, and the product that it counts as.
GOODS = [
    ("TEE-S", "Tee - S", "id:tee"),
    ("TEE-M", "Tee - M", "id:tee"),
    ("CAP", "Cap", "sku:CAP"),
    ("MUG", "Mug", "sku:MUG"),
    ("MUG", "Big mug", "sku:MUG"),
    ("mug", "Mug", "sku:MUG"),
    ("tee-s", "Tee - S", "id:tee"),
    ("", "gift wrap", "name:Gift wrap"),
    ("", "Gift wrap", "name:Gift wrap"),
]
HEADER = (
    "order_id,customer_id,placed_at,status,currency,refunded,shipping,discount,"
    "sku,product,quantity,unit_price,line_discount"
)


@dataclass(frozen=True)
class Item:
    sku: str
    name: str
    key: str
    quantity: int
    price: int
    discount: int

    @property
    def net(self):
        return self.quantity * self.price - self.discount


@dataclass(frozen=True)
class Basket:
    number: str
    who: str
    day: object
    status: str
    currency: str
    refunded: int
    shipping: int
    discount: int
    items: tuple

    @property
    def goods(self):
        return sum(item.net for item in self.items)

    @property
    def total(self):
        return self.goods - self.discount + self.shipping

    @property
    def is_purchase(self):
        return self.status != "refunded" and self.goods > 0 and self.refunded < self.total

    def has(self, key):
        return self.is_purchase and any(i.key == key and i.quantity > 0 for i in self.items)

    def amounts(self, key):
        """The product's sales, its refunds, and the part of those that is an estimate."""
        sales = refunds = estimated = 0
        given_back = self.total if self.status == "refunded" else min(self.refunded, self.total)
        for item in self.items:
            if item.key != key or self.currency != "USD":
                continue
            paid = item.net - rounded(Fraction(item.net * self.discount, self.goods))
            share = rounded(Fraction(paid * given_back, self.total)) if paid > 0 else 0
            sales += max(paid, 0)
            refunds += share + max(-paid, 0)
            estimated += share * (given_back < self.total)
        return sales, refunds, estimated


def rounded(amount):
    return floor(amount + Fraction(1, 2))


class PlainSales:
    def __init__(self, seed):
        chance = Random(seed)
        refs = [f"c{n:02}" for n in range(16)]
        self.staff = chance.sample(refs, 3)
        paired = chance.sample(refs, 6)
        pairs = [tuple(sorted(paired[n : n + 2])) for n in range(0, 6, 2)]
        self.people = sorted([*pairs, *((ref,) for ref in refs if ref not in paired)])
        baskets = [self._basket(chance, n, refs) for n in range(70)]
        self.baskets = [each for each in baskets if each.status not in ("pending", "cancelled")]
        self.shop = Shop.create()
        people = [f"{ref},{'Staff' * (ref in self.staff)}" for ref in refs]
        self.shop.load("\n".join(["customer_id,tags", *people]), "customers")
        self.shop.load("sku,product_id,product\nTEE-S,tee,Tee\nTEE-M,tee,Tee\nCAP,,Hat", "products")
        self._load(baskets, "A")
        self._load(baskets[:9], "B")
        self.store = self.shop.store()
        with self.shop.scope(), locked(Lock.SALES):
            ids = dict(Customer.objects.filter(store=self.store).values_list("external_id", "pk"))
            links.add_links([(ids[left], ids[right]) for left, right in pairs])

    def _basket(self, chance, number, refs):
        is_credit = chance.random() < 0.1
        items = tuple(
            Item(
                *chance.choice(GOODS),
                quantity=chance.randint(1, 3) * (-1 if is_credit else 1),
                price=chance.choice([333, 500, 1999]),
                discount=0 if is_credit else chance.choice([0, 0, 50]),
            )
            for _ in range(chance.randint(1, 3))
        )
        charges = [0 if is_credit else chance.choice([0, 0, each]) for each in (700, 495, 101)]
        who, status = chance.choice([*refs, "", ""]), chance.choice(STATUSES)
        currency = chance.choice(["USD"] * 6 + ["EUR"])
        return Basket(f"o{number}", who, day(chance), status, currency, *charges, items)

    def _load(self, baskets, store):
        def cells(*amounts):
            return ",".join(f"{amount / 100:.2f}" for amount in amounts)

        rows = [
            f"{b.number},{b.who},{b.day},{b.status},{b.currency},"
            f"{cells(b.refunded, b.shipping, b.discount)},"
            f"{i.sku},{i.name},{i.quantity},{cells(i.price, i.discount)}"
            for b in baskets
            for i in b.items
        ]
        amounts = {name: name for name in ("discount", "line_discount")}
        assert self.shop.load("\n".join([HEADER, *rows]), store=store, map=amounts).quarantined == 0

    def expected(self, key, as_of, since, window_days, without_staff):
        """The product's orders, its groups and what came next. A person is their first record."""
        people = [p for p in self.people if not (without_staff and set(p) & set(self.staff))]
        counted = [
            basket
            for basket in self.baskets
            if since <= basket.day <= as_of and basket.who in ("", *sum(people, ()))
        ]
        groups = {name: set() for name in ("buyers", "first", "observed", "repeated", "returned")}
        bought_next = {}
        for person in people:
            days = sorted({b.day for b in self.baskets if b.who in person and b.is_purchase})
            own = [basket for basket in counted if basket.who in person]
            first = any(basket.has(key) and basket.day == days[0] for basket in own)
            observed = first and days[0] + timedelta(window_days) <= as_of
            returned = first and len(days) > 1 and days[1] <= as_of
            found = {
                "buyers": any(basket.has(key) for basket in own),
                "first": first,
                "observed": observed,
                "repeated": observed and returned and (days[1] - days[0]).days <= window_days,
                "returned": returned,
            }
            for name in filter(found.get, found):
                groups[name].add(person[0])
            for *_, then in GOODS if returned else ():
                if any(basket.has(then) and basket.day == days[1] for basket in own):
                    bought_next.setdefault(then, set()).add(person[0])
        orders = [basket for basket in counted if any(item.key == key for item in basket.items)]
        return orders, groups, bought_next
