"""Times the search box beside Django's own admin search. Exits 1 when a target is missed.

python -m benchmarks.search --postgres postgres:///postgres
"""

import argparse
import sys

from benchmarks.imports import Targets
from benchmarks.installation import installation


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL", help="a server to make a database on")
    parser.add_argument("--customers", type=int, default=1_000_000)
    options, targets = parser.parse_args(), Targets()
    for server in [options.postgres] * bool(options.postgres) + [None]:
        print("PostgreSQL" if server else "SQLite", flush=True)
        with installation(server) as site:
            site.python("-m", "benchmarks.search_steps", "store", options.customers)
            run = site.python("-m", "benchmarks.search_steps", "index")
            print(f"  indexing: {run.seconds:.0f} s, {run.peak_mb:.0f} MB")
            timings = site.python("-m", "benchmarks.search_steps", "measure").output
        for query, (ours, theirs) in timings.items():
            print(f"  {query}: {ours * 1000:.0f} ms, and Django's search {theirs * 1000:.0f} ms")
        ours, theirs = map(sum, zip(*timings.values(), strict=True))
        targets.at_most("times Django's search", ours / theirs, 0.1)
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
