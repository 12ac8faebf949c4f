from collections.abc import Sequence
from typing import Annotated

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.campaigns.models import Campaign
from agents.proposals.models import Proposal
from agents.results.lists import download
from agents.results.queries import campaign_results, results_of
from agents.results.schemas import ProposalResults, Results
from agents.results.trial import Trial
from tenants.accounts.models import Store
from tenants.accounts.queries import store_by_code
from tenants.base.schemas import StrictSchema
from tenants.web.api import TenantApi, csv_download

_as_csv = extend_schema(responses={(200, "text/csv"): str})


class ResultsQuery(StrictSchema):
    compare: Annotated[str, Field(description="Store codes, separated by commas")] = ""


class _ListsApi(TenantApi):
    @_as_csv
    @action(detail=True, url_path="results/customers")
    def customers(self, request: Request, pk: str) -> HttpResponseBase:
        """A row for each customer behind the results."""
        return self._download("customers")

    @_as_csv
    @action(detail=True, url_path="results/orders")
    def orders(self, request: Request, pk: str) -> HttpResponseBase:
        """A row for each order behind the revenue."""
        return self._download("orders")

    @_as_csv
    @action(detail=True, url_path="results/redemptions")
    def redemptions(self, request: Request, pk: str) -> HttpResponseBase:
        """A row for each use of a code, with its cost."""
        return self._download("redemptions")

    def _download(self, name: str) -> HttpResponseBase:
        subject = self.get_object()
        file = download(Trial(subject), name, self._stores())
        return csv_download(file, f"results-{name}-{subject.pk}.csv")

    def _stores(self) -> Sequence[Store]:
        codes = getattr(self.query, "compare", "").split(",")
        return [store_by_code(code) for code in codes if code]


class ResultsApi(_ListsApi):
    queryset = Proposal.objects.select_related("store")
    query_schemas = dict.fromkeys(("results", "customers"), ResultsQuery)

    @extend_schema(responses=ProposalResults)
    @action(detail=True)
    def results(self, request: Request, pk: str) -> Response:
        """Whether the proposal worked: against its holdout, or against comparison stores."""
        return Response(results_of(self.get_object(), self._stores()).model_dump(mode="json"))


class CampaignResultsApi(_ListsApi):
    queryset = Campaign.objects.select_related("store")

    @extend_schema(responses=Results)
    @action(detail=True)
    def results(self, request: Request, pk: str) -> Response:
        """Whether it paid: each arm against the holdout and the others, over all its sends."""
        return Response(campaign_results(self.get_object()).model_dump(mode="json"))
