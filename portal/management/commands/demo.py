import textwrap
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.management import call_command
from django.db import connection

from agents.runs.playbooks import FIXED_SCRIPT
from orders.metrics.queries import repeat_rate
from portal.demo import apparel, data, services
from portal.management.base import ProductCommand, Result
from portal.management.commands.repeat_rate import headline
from portal.management.importing import show_counts
from portal.serving import require_free_port, serve
from tenants.accounts.actors import COMMAND_LINE, Role
from tenants.base.money import format_money
from tenants.base.scope import tenant_scope

HOST = "127.0.0.1"


class Command(ProductCommand):
    help = "Migrates, loads the demo, prints how to sign in, and serves."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--no-serve", action="store_true")
        parser.add_argument("--remove", action="store_true", help="remove its tenants and logins")

    def run(self, **options: Any) -> Result | None:
        if options["remove"]:
            return {"removed": services.remove_demo(actor=COMMAND_LINE)}
        port, serves = options["port"], not options["no_serve"]
        if serves:
            require_free_port(HOST, port)
        self.progress.print("Setting up the database and the demo…")
        call_command("migrate", verbosity=0, interactive=False)
        password = services.reset_logins()
        shown, *others = (services.load_shop(shop) for shop in data.SHOPS)
        desk = services.load_apparel_shop()
        with tenant_scope(shown.tenant.pk):
            result = {
                "url": f"http://{HOST}:{port}{shown.tenant.get_absolute_url()}",
                "email": services.LOGINS[Role.OWNER],
                "password": password,
                "logins": list(services.LOGINS.values()),
                "tenants": [*(each.tenant.slug for each in (shown, *others)), desk.slug],
                "serving": serves,
                **_summary(shown),
            }
        if not serves:
            return result
        connection.close()
        serve(HOST, port, on_ready=lambda: self.emit(result))
        return None

    def show(self, result: Result) -> None:
        say = self.console.print
        if "removed" in result:
            say(
                "Removed {tenants} demo tenants and {logins} demo logins.".format(
                    **result["removed"]
                )
            )
            return
        say(f"\n1. Import, into {result['tenants'][0]}", style="bold")
        show_counts(self.console, result["import"])
        say("\n2. Repeat rate", style="bold")
        say(headline(result["repeat_rate"]))
        if segment := result["segment"]:
            say("\n3. Segment", style="bold")
            say(f"{segment['count']:,} customers, where {segment['rules']}. Left out:")
            for count, why in segment["left_out"]:
                say(f"  {count:>5,} {why}")
        say(f"\n4. Agent run: the reactivation playbook, which is {FIXED_SCRIPT}", style="bold")
        say(textwrap.fill(result["run"]["answer"], 96))
        if proposal := result["proposal"]:
            say("\n5. Proposal", style="bold")
            cost = format_money(proposal["total_minor"], proposal["currency"])
            say(f"{proposal['summary']}, costing at most {cost}. It waits for your approval.")
        say(f"\nSupport desk, in {apparel.SLUG}", style="bold")
        say("Refund, exchange or cancel from an order's page. With a model set up, also try:")
        say(f"  {apparel.EXAMPLE}")
        say("\nFor agencies", style="bold")
        say("The tenant switcher leads to the portfolio. Figures has a client report to print.")
        say("\nSign in", style="bold")
        say("  Address:  {url}\n  E-mail:   {email}\n  Password: {password}".format(**result))
        say("The same password signs in approver@, operator@ and viewer@demo.example.test.")
        say("Ctrl-C stops the demo." if result["serving"] else "Start it with the serve command.")


def _summary(shown: services.LoadedShop) -> Result:
    proposal = shown.proposal
    return {
        "import": shown.orders.report(),
        "repeat_rate": asdict(repeat_rate(shown.store)),
        "segment": proposal
        and {
            "rules": proposal.campaign_snapshot.segment.description,
            "count": proposal.campaign_snapshot.count,
            "left_out": proposal.campaign_snapshot.left_out,
        },
        "run": {"id": shown.run.pk, "status": shown.run.status, "answer": shown.run.answer},
        "proposal": proposal
        and {
            "id": proposal.pk,
            "summary": str(proposal),
            "total_minor": proposal.total_minor,
            "currency": proposal.currency,
        },
    }
