from argparse import ArgumentParser
from typing import Any

from agents.knowledge.models import Standing
from agents.knowledge.queries import documents_on, versions_of
from agents.knowledge.services import set_public
from portal.management.base import Result, TenantCommand, named_store
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.queries import current_tenant
from tenants.base.refusals import Refusal


class Command(TenantCommand):
    help = "Lets the support desk quote a document's active version to shoppers, or stops it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("title")
        parser.add_argument("--store", metavar="CODE", help="if it belongs to one store")
        parser.add_argument("--private", action="store_true", help="make every version private")

    def run_in_tenant(self, **options: Any) -> Result:
        store = named_store(options["store"]) if options["store"] else None
        versions, is_public = versions_of(options["title"], store), not options["private"]
        if is_public:
            active = documents_on((store or current_tenant()).today())
            active = active.filter(status=Standing.ACTIVE)  # type: ignore[misc]
            versions = [each for each in versions if each in active]
        if not versions:
            raise Refusal(
                "unknown_document",
                f"No active document is called “{options['title']}”. "
                "If it belongs to one store, give --store.",
            )
        for version in versions:
            set_public(actor=COMMAND_LINE, document=version, is_public=is_public)
        numbers = [version.version for version in versions]
        return {"title": versions[0].title, "versions": numbers, "is_public": is_public}

    def show(self, result: Result) -> None:
        state = "public" if result["is_public"] else "private"
        for number in result["versions"]:
            self.console.print(f"{result['title']}, version {number}, is {state}.")
