from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from portal.management.base import Result
from portal.management.shoppers import ShopperCommand
from portal.privacy.erasure import erase_shopper
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal


class Command(ShopperCommand):
    help = "Erases one shopper's details for good. Their orders stay in the figures, nameless."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--confirm", action="store_true", help="it cannot be undone")

    def run_in_tenant(self, **options: Any) -> Result:
        shopper = self.shopper(options)
        if not options["confirm"]:
            records = ", ".join(f"{record} in {record.store.code}" for record in shopper.records)
            what = records or "all that this sender wrote"
            raise Refusal(
                "confirmation_required", f"This erases {what} for good. Add --confirm to do so."
            )
        return asdict(erase_shopper(actor=COMMAND_LINE, shopper=shopper))

    def show(self, result: Result) -> None:
        self.console.print(
            "Erased. Customer records: {records}, stored files changed: {files}, "
            "orders kept without a name: {orders}.".format(**result)
        )
        if others := result["similar"]:
            self.console.print(
                "These records share an e-mail address or phone number but are not linked, and "
                f"were left as they are: {', '.join(others)}."
            )
