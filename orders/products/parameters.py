"""What a request for product figures may ask. The pages and the API read the same parameters."""

from typing import Annotated

from django.db.models import QuerySet
from pydantic import StringConstraints

from orders.metrics.parameters import FigureQuery
from orders.products.catalogue import SoldProduct
from orders.products.figures import ProductFigures, Ranking, product_figures
from orders.products.records import Group, people_behind
from orders.products.sales import DEFAULT_WINDOW_DAYS, Sales
from orders.sales.models import PurchaseSummary
from orders.sales.text_match import split_labels
from tenants.base.schemas import Day, Name, Sentence

Key = Annotated[str, StringConstraints(min_length=1)]


class SalesQuery(FigureQuery):
    since: Day | None = None
    window_days: int = DEFAULT_WINDOW_DAYS
    without_tags: Sentence = ""

    def sales(self) -> Sales:
        tags = tuple(split_labels(self.without_tags))
        return Sales(self.period(), self.since, self.window_days, tags)


class ProductsQuery(SalesQuery):
    sort: Ranking = "revenue"
    search: Name | None = None
    category: Name | None = None

    def rows(self, sales: Sales) -> list[ProductFigures]:
        return product_figures(
            sales, self.sort, search=self.search or "", category=self.category or ""
        )


class ProductQuery(SalesQuery):
    product: Key

    def sales_and_product(self) -> tuple[Sales, SoldProduct]:
        sales = self.sales()
        return sales, sales.catalogue.find(self.product)


class ProductOrdersQuery(ProductQuery):
    refunded: bool = False


class ProductPeopleQuery(ProductQuery):
    group: Group
    then: Key | None = None

    def people(self, sales: Sales) -> tuple[QuerySet[PurchaseSummary], str]:
        then = sales.catalogue.find(self.then) if self.then else None
        return people_behind(sales, sales.catalogue.find(self.product), self.group, then)
