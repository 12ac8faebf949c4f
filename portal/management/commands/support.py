from argparse import ArgumentParser
from typing import Any

from agents.support.services import answer_message
from portal.management.base import Result, TenantCommand, named_store
from tenants.accounts.actors import COMMAND_LINE


class Command(TenantCommand):
    help = "Answers one message of a customer, and refunds, exchanges or cancels where allowed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--store", required=True, metavar="CODE")
        parser.add_argument("--customer", required=True, metavar="ID_OR_EMAIL")
        parser.add_argument("--message", required=True, metavar="TEXT")

    def run_in_tenant(self, **options: Any) -> Result:
        answered = answer_message(
            actor=COMMAND_LINE,
            store=named_store(options["store"]),
            customer=options["customer"],
            message=options["message"],
        )
        return {"reply": answered.reply, "actions": answered.actions}

    def show(self, result: Result) -> None:
        self.console.print(result["reply"])
        for action in result["actions"]:
            code = f" ({action['code']})" if action["code"] not in (None, action["status"]) else ""
            self.console.print(f"\n{action['kind']}: {action['status']}{code}")
