"""Times the search box beside Django's own admin search, and what its index costs an import.

    python -m benchmarks.search --postgres postgres:///postgres

Times are processor times, so the server must be on this machine. It exits 1 if a target is missed.
"""

import argparse
import sys

from benchmarks.imports import Targets
from benchmarks.installation import installation
from benchmarks.orders_file import write_export

STEP = ("-m", "benchmarks.search_steps")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--postgres", metavar="URL", help="a server to make a database on")
    parser.add_argument("--customers", type=int, default=1_000_000, help="0 skips the searches")
    parser.add_argument("--rows", type=int, default=300_000, help="0 skips the imports")
    options, targets = parser.parse_args(), Targets()
    for server in [options.postgres] * bool(options.postgres) + [None]:
        print("PostgreSQL" if server else "SQLite", flush=True)
        if options.customers:
            time_searches(server, options.customers, targets)
        if options.rows:
            time_imports(server, options.rows)
    return 1 if targets.missed else 0


def time_searches(server: str | None, customers: int, targets: Targets) -> None:
    with installation(server) as site:
        site.python(*STEP, "store", customers)
        run = site.python(*STEP, "index")
        print(f"  indexing: {run.output['seconds']:.0f} s, {run.peak_mb:.0f} MB")
        timings = site.python(*STEP, "measure").output
    for query, (ours, theirs) in timings.items():
        print(f"  {query}: {ours * 1000:.0f} ms, and Django's search {theirs * 1000:.0f} ms")
    ours, theirs = map(sum, zip(*timings.values(), strict=True))
    targets.at_most("times Django's search", ours / theirs, 0.1)


def time_imports(server: str | None, rows: int) -> None:
    for terms in ("with", "without"):
        with installation(server) as site:
            file = write_export(site.home / "lines.csv", rows, has_lines=True)
            result = site.python(*STEP, "load", file.path, terms).output
        if result["orders"] != file.orders:
            sys.exit(f"The import stored {result['orders']} orders of {file.orders}.")
        print(f"  an import {terms} search terms: {result['seconds']:.1f} s", flush=True)


if __name__ == "__main__":
    sys.exit(main())
