from argparse import ArgumentParser
from typing import Any

from orders.connectors.models import ConnectionRole
from orders.sync.queries import hidden_orders_warning, live_syncs
from orders.sync.services import sync_now
from portal.management.base import Result, TenantCommand, named_store
from portal.management.importing import show_counts
from tenants.accounts.actors import COMMAND_LINE


class Command(TenantCommand):
    help = "Imports what has changed in a store's shop, or in another of its connections."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--store", required=True)
        parser.add_argument("--role", choices=ConnectionRole.values, default="shop")
        parser.add_argument("--from-start", action="store_true", help="read everything again")

    def run_in_tenant(self, **options: Any) -> Result:
        store = named_store(options["store"])
        with self.progress.status("Syncing") as status:
            imports = sync_now(
                actor=COMMAND_LINE,
                store=store,
                role=options["role"],
                from_start=options["from_start"],
                progress=lambda source: status.update(f"Imported {source}"),
            )
        sync = live_syncs().get(store=store, connection__role=options["role"])
        self.warning = hidden_orders_warning(sync)
        return {
            "store": store.code,
            "synced_at": sync.synced_at,
            "sees_all_orders": sync.sees_all_orders,
            "imports": [source.report() for source in imports],
        }

    def show(self, result: Result) -> None:
        for report in result["imports"]:
            show_counts(self.console, report)
        news = "is up to date" if result["imports"] else "has not changed"
        self.console.print(f"Store {result['store']} {news}.")
        if self.warning:
            self.console.print(self.warning, style="yellow")
