import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection


def race(attempts):
    """Runs each function at the same moment, on a connection of its own. Returns the results."""
    start = threading.Barrier(len(attempts))

    def run(attempt):
        try:
            start.wait()
            return attempt()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(attempts)) as pool:
        return list(pool.map(run, attempts))
