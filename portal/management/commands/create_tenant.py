from argparse import ArgumentParser
from typing import Any

from portal.management.base import ProductCommand, Result
from portal.onboarding.services import set_up_tenant
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.models import Tenant
from tenants.accounts.names import namesakes


class Command(ProductCommand):
    help = "Creates a tenant with its stores, the default policy and its budgets."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--store", action="extend", nargs="+", required=True, metavar="CODE")
        parser.add_argument("--name", help="the slug by default; an only store takes it too")
        parser.add_argument("--currency", default="USD")
        parser.add_argument("--timezone", default="UTC")
        parser.add_argument("--offer-budget", default="0", metavar="AMOUNT", help="for each month")
        parser.add_argument("--auto-approve-up-to", default="0", metavar="AMOUNT")

    def run(self, **options: Any) -> Result:
        codes = options["store"]
        # Shoppers see a store's name in their mails, so an only store takes that of the business.
        only_name = options["name"] if len(codes) == 1 else None
        stores = {code: only_name or code for code in codes}
        tenant = set_up_tenant(
            actor=COMMAND_LINE,
            slug=options["slug"],
            name=options["name"] or options["slug"],
            stores=stores,
            currency=options["currency"],
            timezone=options["timezone"],
            offer_budget=options["offer_budget"],
            auto_approve_up_to=options["auto_approve_up_to"],
        )
        alike = namesakes(tenant.name, Tenant.objects.exclude(pk=tenant.pk))
        return {
            "tenant": tenant.slug,
            "stores": list(stores),
            "currency": tenant.currency,
            "timezone": tenant.timezone,
            "same_name_as": [other.slug for other in alike],
        }

    def show(self, result: Result) -> None:
        slug = result["tenant"]
        self.console.print(f"Created {slug}, with the stores {', '.join(result['stores'])}.")
        if alike := result["same_name_as"]:
            self.progress.print(
                f"Warning: it has the same name as {', '.join(alike)}. Whoever sees both is shown "
                "the slug too. An owner or platform staff can rename it."
            )
        self.console.print(f"Next: add_member --tenant {slug} --user EMAIL --role owner")
