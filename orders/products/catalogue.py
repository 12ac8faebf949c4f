"""What a store has sold, from its order lines and, if it has one, from its catalogue.

A line's product is the catalogue's product with that SKU, so that variants count as one. Failing
that it is the SKU, and for a line with no SKU it is the name. Case is ignored, as in a rule.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, Q

from orders.metrics.periods import Period
from orders.sales.models import OrderLine, Product
from orders.sales.text_match import TextMatch, fold, one_of, split_categories
from tenants.base.refusals import NotFound
from tenants.database.masking import as_shown, unmasked


class _Spelling(NamedTuple):
    """One way in which order lines name something."""

    sku: str
    product: str
    category: str


class _Variant(NamedTuple):
    external_id: str = ""
    name: str = ""
    category: str = ""


@dataclass(frozen=True)
class SoldProduct:
    """A viewer may read every field but the last two."""

    key: str
    name: str
    skus: list[str]
    categories: list[str]
    stored_key: str
    spellings: list[_Spelling]

    @property
    def lines(self) -> Q:
        """A filter for its order lines."""
        if skus := {spelling.sku for spelling in self.spellings} - {""}:
            return one_of("sku", skus)
        return Q(sku="") & one_of("product", {spelling.product for spelling in self.spellings})


class Catalogue:
    def __init__(self, period: Period) -> None:
        self.period = period

    @cached_property
    def products(self) -> list[SoldProduct]:
        grouped = defaultdict(list)
        for spelling in self._spellings:
            if spelling.sku or spelling.product:
                grouped[self.key_of(spelling.sku, spelling.product)].append(spelling)
        return [self._product(key, spellings) for key, spellings in grouped.items()]

    @property
    def product_ids(self) -> dict[str, str]:
        """By SKU, the catalogue's id of the product that it is a variant of."""
        return {sku: each.external_id for sku, each in self._variants.items() if each.external_id}

    def key_of(self, sku: str, name: str) -> str:
        """`_TOTALS` in `figures.py` gives a line the same key."""
        if product_id := self._variants.get(sku, _Variant()).external_id:
            return f"id:{product_id}"
        own = _written_key(sku, name)
        return self.respelled.get(own, own)

    @cached_property
    def respelled(self) -> dict[str, str]:
        """By its own key, the product of each SKU or name that differs from another only in case.

        The catalogue's spelling wins, and otherwise the one with capitals.
        """
        listed = {_written_key(sku, ""): f"id:{pk}" for sku, pk in self.product_ids.items()}
        written = {_written_key(each.sku, each.product) for each in self._spellings}
        if not (unlisted := sorted(written - listed.keys())):
            return {}
        keys = {fold(own): key for own, key in sorted(listed.items(), reverse=True)}
        return {own: key for own in unlisted if (key := keys.setdefault(fold(own), own)) != own}

    def find(self, key: str) -> SoldProduct:
        for product in self.products:
            if product.key == key:
                return product
        raise NotFound("not_found", "No order line has this product. Check its key.")

    def lines_named(self, match: TextMatch) -> Q:
        """A filter for lines by their SKU, their name, or their name in the catalogue."""
        skus = {spelling.sku for spelling in self._spellings}
        names = {spelling.product for spelling in self._spellings}
        return one_of(
            "sku", (s for s in skus if _matches(match, s) or _matches(match, self._listed(s).name))
        ) | one_of("product", (name for name in names if _matches(match, name)))

    def lines_in_category(self, match: TextMatch) -> Q:
        """A filter for lines by their own category, or by that of their SKU in the catalogue."""
        own = {spelling.category for spelling in self._spellings}
        return one_of(
            "sku", (sku for sku in self._variants if _matches(match, self._listed(sku).category))
        ) | one_of("category", (category for category in own if _matches(match, category)))

    @cached_property
    def _spellings(self) -> list[_Spelling]:
        """The commonest come first. Lines with no price, often notes about stock, do not count."""
        lines = OrderLine.objects.filter(store=self.period.store).values_list(*_Spelling._fields)
        counted = lines.annotate(priced=Count("pk", filter=~Q(gross_minor=0)))

        def read() -> list[_Spelling]:
            with unmasked():
                rows = sorted(counted, key=lambda row: (-row[-1], row))
            return [_Spelling(*row[:-1]) for row in rows]

        return self.period.remembered("product_spellings/1", read)

    @cached_property
    def _variants(self) -> dict[str, _Variant]:
        rows = Product.objects.filter(store=self.period.store).values_list("sku", *_Variant._fields)
        with unmasked():
            return {sku: _Variant(*rest) for sku, *rest in rows}

    def _listed(self, sku: str) -> _Variant:
        """WooCommerce's export gives a product a row of its own, which its variations name."""
        own = self._variants.get(sku, _Variant())
        parent = self._variants.get(own.external_id)
        # A product's id may be a number that happens to be another product's SKU.
        if not parent or parent.external_id or not own.name.startswith(parent.name):
            return own
        return own._replace(name=parent.name)

    def _product(self, key: str, spellings: list[_Spelling]) -> SoldProduct:
        skus = sorted({spelling.sku for spelling in spellings} - {""})
        listed = list(map(self._listed, skus))
        names = [_shared_name(listed), *(each.product for each in spellings), *skus]
        categories = [*(each.category for each in listed), *(each.category for each in spellings)]
        kind, _, identifier = key.partition(":")
        return SoldProduct(
            key=f"{kind}:{_shown(identifier)}",
            name=_shown(next(filter(None, names))),
            skus=list(map(_shown, skus)),
            categories=_labels(categories),
            stored_key=key,
            spellings=spellings,
        )


def _written_key(sku: str, name: str) -> str:
    return f"sku:{sku}" if sku else f"name:{name}"


def _shared_name(variants: list[_Variant]) -> str:
    """WooCommerce names each variation like `Hoodie - Red`."""
    names = list(dict.fromkeys(each.name for each in variants if each.name))
    stems = {name.rpartition(" - ")[0] for name in names}
    return (len(names) > 1 and len(stems) == 1 and stems.pop()) or next(iter(names), "")


def _shown(text: str) -> str:
    """Every text about goods has the same mask."""
    return as_shown(OrderLine, "product", text)


def _matches(match: TextMatch, text: str) -> bool:
    return bool(text) and match(_shown(text))


def _labels(cells: Iterable[str]) -> list[str]:
    return split_categories(_shown("|".join(cells)))
