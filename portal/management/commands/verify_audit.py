from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from portal.management.base import ProductCommand, Result, tenant_by_slug
from tenants.accounts.models import Tenant
from tenants.audit.queries import verify_chain
from tenants.base.refusals import Refusal


class Command(ProductCommand):
    help = "Checks the audit log's hash chains, and prints the hash that each one ends in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", metavar="SLUG", help="every tenant by default")

    def run(self, **options: Any) -> Result:
        slug = options["tenant"]
        owners = [tenant_by_slug(slug)] if slug else [None, *Tenant.objects.all()]
        chains = [verify_chain(owner) for owner in owners]
        if faults := [f"{c.tenant or 'The platform'}: {c.fault}" for c in chains if c.fault]:
            raise Refusal("audit_chain_broken", f"{' '.join(faults)} Compare it with a backup.")
        return {
            "ok": True,
            "entries": sum(chain.entries for chain in chains),
            "chains": [asdict(chain) for chain in chains],
        }

    def show(self, result: Result) -> None:
        for chain in result["chains"]:
            name = chain["tenant"] or "(platform)"
            self.console.print(f"{name}: {chain['entries']:,} entries, ending in {chain['head']}")
        self.console.print("The audit log is intact.")
