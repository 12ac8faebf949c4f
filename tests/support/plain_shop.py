"""Random shops, and every figure and rule worked out for them in plain Python."""

import operator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from fractions import Fraction
from math import inf
from random import Random

from orders.sales import links
from orders.sales.models import Coupon, Customer, CustomerTag
from tenants.database.locks import Lock, locked
from tests.support.shop import Shop

START, DAYS = date(2026, 1, 1), 150
STATUSES = ["paid"] * 6 + [
    "partially_refunded",
    "partially_paid",
    "refunded",
    "pending",
    "cancelled",
]
CATEGORIES = {"TEE": "Clothing > Tops", "CAP": "Clothing", "MUG": ""}
COMPARE = {name: getattr(operator, name) for name in ("eq", "gt", "lt")} | {
    "gte": operator.ge,
    "lte": operator.le,
    "between": lambda value, ends: ends[0] <= value <= ends[1],
}


@dataclass(frozen=True)
class Sale:
    number: str
    who: str  # blank for a guest
    day: date
    total: int  # below zero for a credit note
    refunded: int
    status: str
    currency: str
    sku: str

    @property
    def moved_money(self):
        return self.status not in ("pending", "cancelled")

    @property
    def is_purchase(self):
        kept = self.total == 0 or self.refunded < self.total
        return self.moved_money and self.status != "refunded" and self.total >= 0 and kept

    @property
    def net(self):
        if self.total < 0:
            return self.total
        return 0 if self.status == "refunded" else max(0, self.total - self.refunded)


class PlainShop:
    """Store A is the one that is asked about. Store B has the same ids, and must never show."""

    def __init__(self, seed):
        chance = Random(seed)
        self.refs = [f"c{n:02}" for n in range(chance.choice([3, 12, 24]))]
        self.consent = {ref: chance.choice(["yes", "yes", "yes", "no", ""]) for ref in self.refs}
        self.country = {ref: chance.choice(["PT", "ng", ""]) for ref in self.refs}
        self.tags = {ref: chance.sample(["vip", "new"], chance.randint(0, 2)) for ref in self.refs}
        self.shop_tags = {
            ref: [[], ["Staff"], ["B2B", "Staff room"]][int(ref[1:]) % 3] for ref in self.refs
        }
        today = datetime.now(UTC).date()
        self.offers = {
            ref: [today - (day(chance) - START) for _ in range(chance.randint(0, 2))]
            for ref in self.refs
        }
        self.sales = [self._sale(chance, n) for n in range(3 * len(self.refs))]
        paired = chance.sample(self.refs, len(self.refs) // 4 * 2)
        self.pairs = [tuple(sorted(paired[n : n + 2])) for n in range(0, len(paired), 2)]
        self.people = sorted([*self.pairs, *((ref,) for ref in self.refs if ref not in paired)])
        self.shop = Shop.create()
        self._load("A", self.sales)
        self._load("B", [self._sale(chance, n) for n in range(10)])
        with self.shop.scope(), locked(Lock.SALES):
            self._link_tag_and_offer()

    def _sale(self, chance, number):
        total = chance.choice([0, 100, 200, 200, 300, 400, 700, -100])
        return Sale(
            number=f"o{number}",
            who=chance.choice([*self.refs, ""]),
            day=day(chance),
            total=total,
            refunded=chance.choice([0, 0, 0, 50, 100, 200]) * (total > 0),
            status=chance.choice(STATUSES),
            currency=chance.choice(["USD"] * 5 + ["EUR"]),
            sku=chance.choice(["TEE", "CAP", "MUG"]),
        )

    def _load(self, store, sales):
        people = [
            f'{ref},{self.consent[ref]},{self.country[ref]},"{", ".join(self.shop_tags[ref])}"'
            for ref in self.refs
        ]
        self.shop.load("\n".join(["customer_id,consent,country,tags", *people]), "customers", store)
        header = "order_id,customer_id,placed_at,unit_price,refunded,status,currency,sku,product"
        header += ",category"
        rows = [
            f"{s.number},{s.who},{s.day},{s.total / 100:.2f},{s.refunded / 100:.2f},"
            f"{s.status},{s.currency},{s.sku},Blue {s.sku.lower()},{CATEGORIES[s.sku]}"
            for s in sales
        ]
        assert self.shop.load("\n".join([header, *rows]), store=store).quarantined == 0

    def _link_tag_and_offer(self):
        self.store = store = self.shop.store()
        ids = dict(Customer.objects.filter(store=store).values_list("external_id", "pk"))
        links.add_links([(ids[left], ids[right]) for left, right in self.pairs])
        now = datetime.now(UTC)
        for ref, pk in ids.items():
            for tag in self.tags[ref]:
                CustomerTag.objects.create(store=store, customer_id=pk, tag=tag, applied_at=now)
            for n, on in enumerate(self.offers[ref]):
                Coupon.objects.create(
                    store=store,
                    customer_id=pk,
                    code=f"{ref}-{n}",
                    amount_minor=1,
                    currency="USD",
                    issued_at=datetime.combine(on, time(23 * n), UTC),
                    expires_on=on,
                )

    def sales_of(self, person, as_of):
        return [s for s in self.sales if s.who in person and s.day <= as_of and s.moved_money]

    def purchase_days(self, person, as_of):
        return sorted(s.day for s in self.sales_of(person, as_of) if s.is_purchase)

    def consents(self, person):
        answers = {self.consent[ref] for ref in person}
        return "yes" in answers and "no" not in answers

    def facts(self, as_of):
        """By person. None is a fact that needs a purchase, where there has been none."""
        facts = {person: self._own_facts(person, as_of) for person in self.people}
        buyers = [each for each in facts.values() if each["order_count"]]
        for score, field, is_worse in (
            ("recency_score", "days_since_last_order", operator.gt),
            ("frequency_score", "order_count", operator.lt),
            ("monetary_score", "total_spent_minor", operator.lt),
        ):
            for each in facts.values():
                each[score] = None
            for each in buyers:
                worse = sum(is_worse(other[field], each[field]) for other in buyers)
                each[score] = 1 + 5 * worse // len(buyers)
        return facts

    def _own_facts(self, person, as_of):
        sales, days = self.sales_of(person, as_of), self.purchase_days(person, as_of)
        local = [s for s in sales if s.currency == "USD"]
        spent, kept = sum(s.net for s in local), sum(s.is_purchase for s in local)
        paid = sum(max(0, s.total) for s in local)
        given_back = paid - spent
        skus = {s.sku.lower() for s in sales if s.is_purchase}
        first = {s.sku.lower() for s in sales if s.is_purchase and s.day == days[0]}
        paths = [CATEGORIES[sku.upper()].lower() for sku in skus]
        offers = [on for ref in person for on in self.offers[ref]]
        return {
            "days_since_last_order": (as_of - days[-1]).days if days else None,
            "days_since_first_order": (as_of - days[0]).days if days else None,
            "order_count": len(days),
            "total_spent_minor": spent if days else 0,
            "average_spent_minor": Fraction(spent, kept) if kept else None,
            "refund_percent": min(100, Fraction(100 * given_back, paid)) if paid else None,
            "days_since_last_offer": (self.store.today() - max(offers)).days if offers else inf,
            "product": skus | {f"blue {sku}" for sku in skus},
            "first_product": first | {f"blue {sku}" for sku in first},
            "category": {level for path in paths for level in path.split(" > ")},
            "shop_tag": {tag.lower() for ref in person for tag in self.shop_tags[ref]},
            "tag": {tag for ref in person for tag in self.tags[ref]},
            "country": {self.country[ref].lower() for ref in person},
        }


def day(chance):
    """On a coarse grid, so that ties and the exact ends of ranges are common."""
    return START + timedelta(chance.randrange(0, DAYS, 5))


def holds(rules, facts):
    """True, False, or None when it rests on a fact that there is not."""
    if "field" in rules:
        fact, op, value = facts[rules["field"]], rules["op"], rules["value"]
        if op == "contains":
            return any(value.lower() in text for text in fact)
        if isinstance(fact, set):
            return bool(fact & {each.lower() for each in (value if op == "in" else [value])})
        return None if fact is None else COMPARE[op](fact, value)
    if "not" in rules:
        inner = holds(rules["not"], facts)
        return None if inner is None else not inner
    ((kind, parts),) = rules.items()
    results, decisive = [holds(part, facts) for part in parts], kind == "any"
    return decisive if decisive in results else None if None in results else not decisive
