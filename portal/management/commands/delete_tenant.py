from argparse import ArgumentParser
from typing import Any

from agents.runs.models import Run
from portal.management.base import ProductCommand, Result, tenant_by_slug
from portal.privacy.erasure import remove_eval_cases
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tenants.base.scope import tenant_scope
from tenants.lifecycle.services import delete_tenant


class Command(ProductCommand):
    help = "Deletes a tenant with all its records, uploads and audit log, for good."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", required=True, metavar="SLUG")
        parser.add_argument("--confirm", action="store_true", help="it cannot be undone")

    def run(self, **options: Any) -> Result:
        tenant = tenant_by_slug(options["tenant"])
        if not options["confirm"]:
            raise Refusal(
                "confirmation_required",
                f"This deletes all of {tenant.name}'s data for good. Keep a copy with "
                "export_tenant if you need one, and then add --confirm.",
            )
        with tenant_scope(tenant.pk):
            remove_eval_cases(Run.objects.all())
        delete_tenant(actor=COMMAND_LINE, tenant=tenant)
        return {"tenant": tenant.slug, "deleted": True}

    def show(self, result: Result) -> None:
        self.console.print(f"Deleted {result['tenant']}. Earlier backups still hold it.")
