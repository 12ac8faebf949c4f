from dataclasses import asdict
from typing import Any

from orders.identity.finding import find_matches
from portal.management.base import Result, TenantCommand
from tenants.accounts.actors import COMMAND_LINE


class Command(TenantCommand):
    help = "Suggests pairs of customer records that may be one person. It links none."

    def run_in_tenant(self, **options: Any) -> Result:
        return asdict(find_matches(actor=COMMAND_LINE))

    def show(self, result: Result) -> None:
        self.console.print(
            "Customers compared: {customers:,}. Pairs waiting: {candidates:,}, of which "
            "possible households: {households:,}.\n"
            "  New: {new:,}. Withdrawn: {withdrawn:,}.".format(**result)
        )
        if result["candidates"]:
            self.console.print("  Review them under Data › Possible matches.")
