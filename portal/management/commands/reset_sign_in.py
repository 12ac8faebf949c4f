from argparse import ArgumentParser
from typing import Any

from portal.management.base import ProductCommand, Result
from tenants.access.logins import reset_sign_in
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.models import User
from tenants.base.refusals import NotFound


class Command(ProductCommand):
    help = "Removes a login's second factor and its link to single sign-on, and ends its sessions."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", required=True, metavar="EMAIL")

    def run(self, **options: Any) -> Result:
        user = User.objects.filter(email=options["user"].strip().lower()).first()
        if user is None:
            raise NotFound("unknown_user", f"No login has the address “{options['user']}”.")
        reset_sign_in(actor=COMMAND_LINE, user=user)
        return {"user": user.email}

    def show(self, result: Result) -> None:
        self.console.print(f"{result['user']} is signed out, and has no second factor now.")
