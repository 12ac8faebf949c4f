from typing import Annotated

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from orders.experiments.margin import DEFINITION, set_margin
from tenants.accounts.models import Store
from tenants.accounts.queries import store_by_code
from tenants.base.schemas import Name, StrictSchema
from tenants.web.api import TenantApi


class MarginQuery(StrictSchema):
    store: Name


class Margin(MarginQuery):
    margin_percent: Annotated[float | None, Field(description=DEFINITION)]


class MarginApi(TenantApi):
    """One store's margin, from which a campaign's profit is worked out. Null until it is given."""

    query_schemas = {"retrieve": MarginQuery}

    @extend_schema(responses=Margin)
    def retrieve(self, request: Request) -> Response:
        return _margin(store_by_code(self.query.store))

    @extend_schema(request=Margin, responses=Margin)
    def update(self, request: Request) -> Response:
        given = self.body(Margin)
        store = store_by_code(given.store)
        set_margin(actor=self.actor, store=store, percent=given.margin_percent)
        return _margin(store)


def _margin(store: Store) -> Response:
    return Response({"store": store.code, "margin_percent": store.margin_percent})
