from orders.identity.tasks import find_matches
from orders.imports.tasks import replay_rows, revert_import, run_import
from orders.sync.tasks import queue_due_syncs, run_sync

__all__ = [
    "find_matches",
    "queue_due_syncs",
    "replay_rows",
    "revert_import",
    "run_import",
    "run_sync",
]
