"""The rules about text: what a customer bought, their tags and their country."""

from datetime import date, datetime
from functools import cached_property

from django.db.models import Exists, F, OuterRef, Q

from orders.metrics.periods import period_of
from orders.products.catalogue import Catalogue
from orders.products.sales import of_buyer
from orders.sales.models import Customer, CustomerTag, OrderLine
from orders.sales.people import IS_LINKED, has_any
from orders.sales.text_match import CategoryMatch, LabelMatch, TextMatch, matching
from orders.segments.rules import Condition
from tenants.accounts.models import Store

_MATCHERS = {"category": CategoryMatch, "shop_tag": LabelMatch}


def _match_for(rule: Condition) -> TextMatch:
    return _MATCHERS.get(rule.field, TextMatch)(rule.values, anywhere=rule.op == "contains")


class TextRules:
    def __init__(self, store: Store, as_of: date, tagged_before: datetime | None) -> None:
        self._store, self._as_of, self._tagged_before = store, as_of, tagged_before

    def test(self, rule: Condition) -> Q:
        wanted = _match_for(rule)
        match rule.field:
            case "product":
                return self._bought(self._catalogue.lines_named(wanted))
            case "first_product":
                return self._bought(self._catalogue.lines_named(wanted), on_first_day=True)
            case "category":
                return self._bought(self._catalogue.lines_in_category(wanted))
            case "tag":
                return self._tagged(wanted)
            case "shop_tag":
                return self._described("shop_tags", wanted)
        return self._described("country", wanted)

    def names_something(self, rule: Condition) -> bool:
        """Whether the store has sold, or has a customer with, what the rule names."""
        wanted = _match_for(rule)
        lines = OrderLine.objects.filter(store=self._store)
        match rule.field:
            case "product" | "first_product":
                return lines.filter(self._catalogue.lines_named(wanted)).exists()
            case "category":
                return lines.filter(self._catalogue.lines_in_category(wanted)).exists()
        return Customer.objects.filter(self.test(rule), store=self._store).exists()

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(period_of(self._store))

    def _bought(self, which: Q, *, on_first_day: bool = False) -> Q:
        lines = OrderLine.objects.filter(
            which,
            store=self._store,
            quantity__gt=0,
            order__is_purchase=True,
            order__placed_on__lte=self._as_of,
        )
        if on_first_day:
            # Written inside the filter, its outer joins would become inner ones.
            lines = lines.alias(first_on=of_buyer("first_on", "order__"))
            lines = lines.filter(first_on=F("order__placed_on"))
        return has_any(lines, "order__customer")

    def _tagged(self, match: TextMatch) -> Q:
        tags = CustomerTag.objects.filter(store=self._store)
        if self._tagged_before:
            tags = tags.filter(applied_at__lt=self._tagged_before)
        return has_any(tags.filter(matching(tags, "tag", match)))

    def _described(self, column: str, match: TextMatch) -> Q:
        records = Customer.objects.filter(store=self._store)
        test = matching(records, column, match)
        linked = records.filter(test, linked__lead=OuterRef("pk"))
        return test | (IS_LINKED & Q(Exists(linked)))
