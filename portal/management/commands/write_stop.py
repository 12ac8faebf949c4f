from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from agents.controls.write_stop import set_platform_write_stop, set_write_stop
from portal.management.base import ProductCommand, Result, tenant_by_slug
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.scope import tenant_scope


class Command(ProductCommand):
    help = "Stops or resumes approvals and executions, for one tenant or for every tenant."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("position", choices=("on", "off"), help="`on` stops writes")
        parser.add_argument("--tenant", metavar="SLUG")
        parser.add_argument("--reason", default="")

    def run(self, **options: Any) -> Result:
        stopped, reason = options["position"] == "on", options["reason"]
        if options["tenant"] is None:
            set_platform_write_stop(actor=COMMAND_LINE, stopped=stopped, reason=reason)
            return {"tenant": None, "stopped": stopped, "reason": reason, "by_platform": stopped}
        with tenant_scope(tenant_by_slug(options["tenant"]).pk):
            state = set_write_stop(actor=COMMAND_LINE, stopped=stopped, reason=reason)
        return {"tenant": options["tenant"], **asdict(state)}

    def show(self, result: Result) -> None:
        if result["by_platform"]:
            self.console.print("Writes are stopped for every tenant, by the platform's stop.")
        elif result["tenant"]:
            state = "stopped" if result["stopped"] else "on"
            self.console.print(f"Writes are {state} for {result['tenant']}.")
        else:
            self.console.print("The platform's stop is off. A tenant's own stop still applies.")
