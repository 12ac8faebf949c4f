from orders.imports.tasks import replay_rows, revert_import, run_import

__all__ = ["replay_rows", "revert_import", "run_import"]
