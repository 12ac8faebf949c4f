from typing import Annotated

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.proposals.models import Proposal
from agents.results.queries import CampaignResults, customer_rows, results_of
from tenants.accounts.models import Store
from tenants.accounts.queries import store_by_code
from tenants.base.schemas import StrictSchema
from tenants.web.api import TenantApi, csv_download


class ResultsQuery(StrictSchema):
    compare: Annotated[str, Field(description="Store codes, separated by commas")] = ""


class ResultsApi(TenantApi):
    queryset = Proposal.objects.select_related("store")
    query_schemas = dict.fromkeys(("results", "customers"), ResultsQuery)

    @extend_schema(responses=CampaignResults)
    @action(detail=True)
    def results(self, request: Request, pk: str) -> Response:
        """Whether the campaign worked: against its holdout, or against comparison stores."""
        return Response(results_of(self.get_object(), self._stores()).model_dump(mode="json"))

    @extend_schema(responses={(200, "text/csv"): str})
    @action(detail=True, url_path="results/customers")
    def customers(self, request: Request, pk: str) -> HttpResponseBase:
        """A row for each customer behind the results."""
        return csv_download(customer_rows(self.get_object(), self._stores()), f"results-{pk}.csv")

    def _stores(self) -> list[Store]:
        return [store_by_code(code) for code in self.query.compare.split(",") if code]
