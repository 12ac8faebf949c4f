from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone

from agents.evals.export import Example, report_examples, stored_examples, write_examples
from agents.evals.reports import Report
from portal.management.base import ProductCommand, Result, tenant_by_slug
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.models import Tenant
from tenants.audit.services import record
from tenants.base.refusals import Refusal
from tenants.base.scope import tenant_scope


class Command(ProductCommand):
    help = "Writes redacted model runs as chat-format JSON Lines, with masks and rewards."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a new file")
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--tenant", metavar="SLUG", help="every tenant by default")
        source.add_argument("--report", type=Path, metavar="FILE", help="the trials of evals")

    def run(self, **options: Any) -> Result:
        if options["report"]:
            examples = list(report_examples(Report.read(options["report"])))
        else:
            examples = list(_stored(options["tenant"]))
        path = options["file"]
        if not path:
            path = settings.COUNTERFOIL_HOME / f"runs-{timezone.now():%Y%m%d-%H%M%S-%f}.jsonl"
        try:
            with path.open("x", encoding="utf-8") as file:
                return {**write_examples(examples, file), "file": str(path)}
        except OSError as error:
            raise Refusal(
                "unwritable_file", f"{path}: {error.strerror}. Name a new file."
            ) from None

    def show(self, result: Result) -> None:
        self.console.print("Wrote {runs:,} runs to {file}".format(**result))
        for task, share in result["mixture"].items():
            self.console.print(f"  {task}: {share:.0%} of the trained tokens")
        if result["groups"]:
            line = "{groups:,} groups, of which {no_variance_share:.0%} have no variance in reward."
            self.console.print(line.format(**result))


def _stored(slug: str | None) -> Iterator[Example]:
    for tenant in [tenant_by_slug(slug)] if slug else Tenant.objects.all():
        with tenant_scope(tenant.pk):
            if examples := list(stored_examples()):
                record(COMMAND_LINE, "runs.exported", runs=len(examples))
        yield from examples
