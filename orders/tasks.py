from orders.connectors.shopify.tasks import queue_due_syncs, sync_shop
from orders.identity.tasks import find_matches
from orders.imports.tasks import replay_rows, revert_import, run_import

__all__ = [
    "find_matches",
    "queue_due_syncs",
    "replay_rows",
    "revert_import",
    "run_import",
    "sync_shop",
]
