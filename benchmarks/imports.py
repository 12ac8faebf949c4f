"""Times `import_orders` beside COPY and django-import-export. Exits 1 when a target is missed.

python -m benchmarks.imports --postgres postgres:///postgres
"""

import argparse
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.bare_copy import copy_seconds, write_clean_rows
from benchmarks.installation import TENANT, Installation, Run, installation
from benchmarks.orders_file import OrdersFile, write_export

RIVAL_ROWS = 20_000
COPY_TURNS = 3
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
    parser.add_argument("--rows", type=int, default=1_000_000, help="a multiple of 50")
    parser.add_argument("--postgres", metavar="URL", help="a server to make databases on")
    parser.add_argument("--no-sqlite", action="store_true")
    parser.add_argument(
        "--scale",
        choices=("up", "down"),
        default="up",
        help="compare with ten times the rows, or with a tenth of them, which is quicker",
    )
    options = parser.parse_args()
    servers = [options.postgres] * bool(options.postgres) + [None] * (not options.no_sqlite)
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder:
        file = write_export(Path(folder, "orders.csv"), options.rows)
        rows = options.rows * 10 if options.scale == "up" else options.rows // 10
        other = write_export(Path(folder, "other.csv"), rows)
        for server in servers:
            print("PostgreSQL" if server else "SQLite", flush=True)
            measure(server, file, other, targets)
    return 1 if targets.missed else 0


def measure(server: str | None, file: OrdersFile, other: OrdersFile, targets: Targets) -> None:
    runs, copies = [], []
    # A shared machine's speed drifts, so the import and COPY take turns.
    for turns_left in reversed(range(COPY_TURNS if server else 1)):
        with installation(server) as site:
            runs.append(checked_import(site, file))
            if server:
                copies.append(time_copy(site, file))
            if not turns_left:
                rival = rival_rate(site)
                checked_import(site, file, again=True)
    first = median_run(runs)
    if server:
        targets.at_most("times COPY", first.seconds / statistics.median(copies), 4)
    targets.at_least("times django-import-export", file.rows / first.seconds / rival, 20)
    measure_growth(server, file, other, runs, targets)
    if not server:
        with installation(server) as site:
            targets.at_most("seconds added to write_stop", time_write_stop(site, file), 2)


def measure_growth(
    server: str | None, file: OrdersFile, other: OrdersFile, before: list[Run], targets: Targets
) -> None:
    """The two files take as many turns as `file` has had, since one timing of either can stray."""
    runs, others = list(before), []
    for _ in before:
        others.append(first_import(server, other))
        runs.append(first_import(server, file))
    usual, grown = median_run(runs), median_run(others)
    seconds, memory = grown.seconds / usual.seconds, grown.peak_mb / usual.peak_mb
    show("at the median", file.rows, usual.seconds)
    show("at the median", other.rows, grown.seconds)
    if other.rows < file.rows:
        seconds, memory = 1 / seconds, 1 / memory
    targets.at_most("peak MB of first imports", max(run.peak_mb for run in runs + others), 300)
    targets.at_most("time at ten times the rows", seconds, 12)
    targets.at_most("memory at ten times the rows", memory, MEMORY_NOISE)


def median_run(runs: list[Run]) -> Run:
    seconds = statistics.median(run.seconds for run in runs)
    return Run(seconds, statistics.median(run.peak_mb for run in runs), {})


def first_import(server: str | None, file: OrdersFile) -> Run:
    with installation(server) as site:
        return checked_import(site, file)


def checked_import(site: Installation, file: OrdersFile, *, again: bool = False) -> Run:
    run = site.import_orders(file.path)
    expected = {
        "status": "completed",
        "rows": file.rows,
        "duplicates" if again else "accepted": file.rows,
        "orders_created": 0 if again else file.rows,
        "customers_created": 0 if again else file.customers,
        "totals_minor": {} if again else {"USD": file.total_minor},
    }
    if not expected.items() <= run.output.items():
        sys.exit(f"The report is wrong. Expected {expected}, but got {run.output}.")
    show("the same file again" if again else "import_orders", file.rows, run.seconds)
    print(f"    {run.peak_mb:.0f} MB")
    return run


def time_copy(site: Installation, file: OrdersFile) -> float:
    path = site.home / "clean.tsv"
    write_clean_rows(path, file.rows)
    seconds = copy_seconds(site.database_url, path)
    show("COPY", file.rows, seconds)
    return seconds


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
