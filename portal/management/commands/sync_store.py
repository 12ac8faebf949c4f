from argparse import ArgumentParser
from typing import Any

from orders.connectors.shopify.queries import live_syncs
from orders.connectors.shopify.sync import sync_now
from orders.sales.queries import synced_at
from portal.management.base import Result, TenantCommand, named_store
from portal.management.importing import show_counts
from tenants.accounts.actors import COMMAND_LINE


class Command(TenantCommand):
    help = "Imports what has changed in a store's Shopify shop."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--store", required=True)
        parser.add_argument("--from-start", action="store_true", help="read the whole shop again")

    def run_in_tenant(self, **options: Any) -> Result:
        store = named_store(options["store"])
        with self.progress.status("Reading the shop") as status:
            imports = sync_now(
                actor=COMMAND_LINE,
                store=store,
                from_start=options["from_start"],
                progress=lambda source: status.update(f"Imported {source}"),
            )
        return {
            "store": store.code,
            "synced_at": synced_at(store),
            "sees_all_orders": live_syncs().filter(store=store, sees_all_orders=True).exists(),
            "imports": [source.report() for source in imports],
        }

    def show(self, result: Result) -> None:
        for report in result["imports"]:
            show_counts(self.console, report)
        news = "is up to date" if result["imports"] else "has not changed"
        self.console.print(f"Store {result['store']} {news}.")
        if not result["sees_all_orders"]:
            self.console.print(
                "Shopify shows only 60 days of orders: the app lacks the scope read_all_orders.",
                style="yellow",
            )
