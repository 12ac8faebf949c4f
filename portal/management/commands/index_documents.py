from argparse import ArgumentParser
from typing import Any

from agents.knowledge import embedding
from agents.knowledge.indexing import index_passages, unindexed_passages
from portal.management.base import ProductCommand, Result, tenant_by_slug
from tenants.accounts.models import Tenant
from tenants.base.refusals import Refusal
from tenants.base.scope import tenant_scope


class Command(ProductCommand):
    help = "Fetches the embedding model, and gives a vector to every passage that lacks one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", metavar="SLUG", help="every tenant by default")

    def run(self, **options: Any) -> Result:
        if not embedding.is_enabled():
            raise Refusal(
                "semantic_search_off",
                "Search is by keyword, which needs no index. To search by meaning too, "
                "install the `semantic` extra and leave SEMANTIC_SEARCH on.",
            )
        slug, indexed = options["tenant"], 0
        tenants = [tenant_by_slug(slug)] if slug else list(Tenant.objects.all())
        # Even with nothing to index, this machine needs the model for questions.
        embedding.embed_passages([])
        for tenant in tenants:
            with tenant_scope(tenant.pk):
                indexed += index_passages(unindexed_passages())
        return {"model": embedding.MODEL, "indexed": indexed}

    def show(self, result: Result) -> None:
        self.console.print(f"Indexed {result['indexed']:,} passages with {result['model']}.")
