"""What the commands about one shopper share."""

from argparse import ArgumentParser
from typing import Any

from portal.management.base import TenantCommand, named_store
from portal.privacy.shoppers import Shopper, find_shopper


class ShopperCommand(TenantCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--customer", required=True, metavar="ID_EMAIL_OR_PHONE")
        parser.add_argument("--store", metavar="CODE", help="where to look; every store by default")

    def shopper(self, options: dict[str, Any]) -> Shopper:
        store = named_store(options["store"]) if options["store"] else None
        return find_shopper(options["customer"], store)
