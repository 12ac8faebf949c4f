from argparse import ArgumentParser
from typing import Any

from portal.management.base import Result, TenantCommand, named_store
from tenants.access.models import Member
from tenants.access.services import grant_access, issue_password_link
from tenants.accounts.actors import COMMAND_LINE, Role
from tenants.accounts.models import User
from tenants.audit.services import audited


class GrantCommand(TenantCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--user", required=True, metavar="EMAIL")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument(
            "--store", action="append", default=[], metavar="CODE", help="limit to these stores"
        )

    def grant(self, options: dict[str, Any]) -> dict[str, Any]:
        return {
            "actor": COMMAND_LINE,
            "email": options["user"],
            "role": Role(options["role"]),
            "stores": [named_store(code) for code in options["store"]],
        }


class Command(GrantCommand):
    help = "Adds or changes a member, and prints a one-time link to set a password."

    def run_in_tenant(self, **options: Any) -> Result:
        with audited():
            # For a login that exists, the link comes first: issuing it is what confirms the login.
            known = User.objects.filter(email=options["user"].strip().lower()).first()
            link = known and issue_password_link(actor=COMMAND_LINE, user=known)
            previous = known and Member.objects.filter(user=known).first()
            member, _ = grant_access(**self.grant(options))
        return {
            "user": member.user.email,
            "role": member.role,
            "previous_role": previous.role if previous else None,
            "stores": options["store"] or None,
            "link": link or issue_password_link(actor=COMMAND_LINE, user=member.user),
        }

    def show(self, result: Result) -> None:
        if result["previous_role"]:
            self.console.print(
                "{user} was already a member, with the role {previous_role}. Their role and "
                "stores are now those that you gave.".format(**result)
            )
        self.console.print(
            "{user} has the role {role}. This link sets a password, once, within three days:\n"
            "{link}".format(**result)
        )
