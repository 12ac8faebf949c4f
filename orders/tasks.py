from orders.forecast.tasks import queue_outdated_forecasts, refresh_forecast
from orders.identity.tasks import find_matches
from orders.imports.tasks import replay_rows, revert_import, run_import
from orders.sync.tasks import queue_due_syncs, run_sync

__all__ = [
    "find_matches",
    "queue_due_syncs",
    "queue_outdated_forecasts",
    "refresh_forecast",
    "replay_rows",
    "revert_import",
    "run_import",
    "run_sync",
]
