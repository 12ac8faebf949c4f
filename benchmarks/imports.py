"""Times `import_orders` beside COPY and django-import-export. Exits 1 when a target is missed.

python -m benchmarks.imports --postgres postgres:///postgres
"""

import argparse
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.bare_copy import copy_seconds
from benchmarks.installation import TENANT, Installation, Run, installation
from benchmarks.orders_file import OrdersFile, write_export

RIVAL_ROWS = 20_000
TURNS = 3
SMALL_LINES = 200_000
MEMORY_NOISE = 1.1


class Targets:
    def __init__(self) -> None:
        self.missed = 0

    def at_most(self, what: str, value: float, limit: float) -> None:
        self._judge(what, value, f"at most {limit:g}", value <= limit)

    def at_least(self, what: str, value: float, limit: float) -> None:
        self._judge(what, value, f"at least {limit:g}", value >= limit)

    def _judge(self, what: str, value: float, target: str, is_met: bool) -> None:
        self.missed += not is_met
        print(f"    {what}: {value:.2f} ({target}) {'ok' if is_met else 'MISSED'}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--postgres", metavar="URL", help="a server to make databases on")
    parser.add_argument("--no-sqlite", action="store_true")
    parser.add_argument("--no-growth", action="store_true", help="skip the two million lines")
    options = parser.parse_args()
    servers = [options.postgres] * bool(options.postgres) + [None] * (not options.no_sqlite)
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder:
        lines = write_export(Path(folder, "lines.csv"), options.rows, has_lines=True)
        one_row = write_export(Path(folder, "one_row.csv"), options.rows)
        sizes = [
            write_export(Path(folder, f"{rows}.csv"), rows, has_lines=True)
            for rows in (SMALL_LINES, 10 * SMALL_LINES)
            if not options.no_growth
        ]
        for server in servers:
            for file in (lines, one_row):
                shape = "Shopify's shape" if file.has_lines else "one row an order"
                print(f"{'PostgreSQL' if server else 'SQLite'}, {shape}", flush=True)
                measure(server, file, targets)
            if sizes:
                measure_growth(server, *sizes, targets)
            if not server:
                with installation(server) as site:
                    targets.at_most("seconds added to write_stop", time_write_stop(site, lines), 2)
    return 1 if targets.missed else 0


def measure(server: str | None, file: OrdersFile, targets: Targets) -> None:
    runs, copies = [], []
    # A shared machine's speed drifts, so the import and COPY take turns.
    for turns_left in reversed(range(TURNS if server else 1)):
        with installation(server) as site:
            runs.append(checked_import(site, file))
            if server:
                copies.append(copy_seconds(site.database_url, file))
                show("COPY", file.rows, copies[-1])
            if not turns_left:
                checked_import(site, file, again=True)
                rival = None if file.has_lines else rival_rate(site)
    seconds = statistics.median(run.seconds for run in runs)
    targets.at_most("peak MB", max(run.peak_mb for run in runs), 500)
    if server:
        targets.at_most("times COPY", seconds / statistics.median(copies), 4)
    if rival:
        print(f"    times django-import-export's rows a second: {file.rows / seconds / rival:.0f}")


def measure_growth(
    server: str | None, small: OrdersFile, large: OrdersFile, targets: Targets
) -> None:
    """The small file is timed before and after the large one, since one timing can stray."""
    print("Growth", flush=True)
    before, grown, after = (first_import(server, file) for file in (small, large, small))
    usual_seconds = statistics.mean((before.seconds, after.seconds))
    targets.at_most("time at ten times the rows", grown.seconds / usual_seconds, 15)
    memory = grown.peak_mb / max(before.peak_mb, after.peak_mb)
    targets.at_most("memory at ten times the rows", memory, MEMORY_NOISE)
    targets.at_most("peak MB", grown.peak_mb, 500)


def first_import(server: str | None, file: OrdersFile) -> Run:
    with installation(server) as site:
        return checked_import(site, file)


def checked_import(site: Installation, file: OrdersFile, *, again: bool = False) -> Run:
    run = site.import_orders(file.path)
    expected = {
        "status": "completed",
        "rows": file.rows,
        "duplicates" if again else "accepted": file.rows,
        "orders_created": 0 if again else file.orders,
        "customers_created": 0 if again else file.customers,
        "totals_minor": {} if again else {"USD": file.total_minor},
    }
    if not expected.items() <= run.output.items():
        sys.exit(f"The report is wrong. Expected {expected}, but got {run.output}.")
    show("the same file again" if again else "import_orders", file.rows, run.seconds)
    print(f"    {run.peak_mb:.0f} MB")
    return run


def rival_rate(site: Installation) -> float:
    file = write_export(site.home / "rival.csv", RIVAL_ROWS)
    result = site.python("-m", "benchmarks.import_export_rival", file.path).output
    if result["rows"] != file.rows:
        sys.exit(f"django-import-export stored {result['rows']} rows of {file.rows}.")
    show("django-import-export", file.rows, result["seconds"])
    return file.rows / result["seconds"]


def time_write_stop(site: Installation, file: OrdersFile) -> float:
    """The longest that the command took during an import, beyond its time when nothing runs."""

    def stop_writes() -> float:
        seconds = site.manage("write_stop", "on", "--tenant", TENANT).seconds
        site.manage("write_stop", "off", "--tenant", TENANT)
        return seconds

    idle = statistics.median(stop_writes() for _ in range(3))
    times = []
    with ThreadPoolExecutor(1) as background:
        importing = background.submit(site.import_orders, file.path)
        while not importing.done():
            times.append(stop_writes())
        importing.result()
    print(
        f"  write_stop on: {idle:.2f} s when idle; during an import, {len(times)} times, "
        f"{statistics.median(times):.2f} s at the median and {max(times):.2f} s at worst"
    )
    return max(times) - idle


def show(what: str, rows: int, seconds: float) -> None:
    print(f"  {what}: {rows:,} rows in {seconds:.1f} s, {rows / seconds:,.0f} a second", flush=True)


if __name__ == "__main__":
    sys.exit(main())
