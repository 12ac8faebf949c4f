"""Measures `find_matches` beside Splink. Exits 1 when a target is missed.

python -m benchmarks.identity --febrl FOLDER [--splink-python PYTHON] [--postgres URL]
"""

import argparse
import csv
import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path

from benchmarks.imports import Targets
from benchmarks.installation import ROOT, TENANT, Run, installation, timed
from benchmarks.shoppers import write_shoppers

Pairs = set[frozenset[str]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--febrl", type=Path, help="has febrl3_customers.csv and febrl3_truth.csv")
    parser.add_argument("--splink-python", default=sys.executable, help="a Python that has Splink")
    parser.add_argument("--postgres", metavar="URL", help="a server to make databases on")
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--no-growth", action="store_true", help="skip ten times the records")
    options = parser.parse_args()
    targets = Targets()

    if options.febrl:
        print("FEBRL 3", flush=True)
        path = options.febrl.resolve() / "febrl3_customers.csv"
        (_, offered, _), (_, theirs) = ours(path, options), splink(path, options)
        with (options.febrl / "febrl3_truth.csv").open() as file:
            true = true_pairs({row["customer_id"]: row["person"] for row in csv.DictReader(file)})
        quality("Splink", theirs, true)
        quality("Splink, joined into clusters", clustered(theirs), true)
        targets.at_least("F1 in percent", 100 * quality("ours", offered, true), 99)

    first, theirs = on_invented(options.records, options, with_splink=True)
    targets.at_most("times Splink's time", first.seconds / theirs.seconds, 2)
    if not options.no_growth:
        larger, _ = on_invented(options.records * 10, options, with_splink=False)
        targets.at_most("times the time of a tenth", larger.seconds / first.seconds, 15)
    return 1 if targets.missed else 0


def on_invented(records: int, options: argparse.Namespace, *, with_splink: bool) -> tuple[Run, Run]:
    print(f"{records:,} invented shoppers", flush=True)
    # In a process of its own: a child's peak memory starts from what its parent holds.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as aside:
        path = Path(folder, "customers.csv")
        truth = aside.submit(invent, path, records).result()
        theirs, their_pairs = splink(path, options) if with_splink else (None, set())
        run, offered, households = ours(path, options)
    if with_splink:
        quality("Splink", their_pairs, truth)
    quality("ours", offered, truth)
    quality("ours, without those marked as households", offered - households, truth)
    return run, theirs


def invent(path: Path, records: int) -> Pairs:
    return true_pairs({ref: person for ref, (person, _) in write_shoppers(path, records).items()})


def ours(path: Path, options: argparse.Namespace) -> tuple[Run, Pairs, Pairs]:
    """The whole command is timed, from reading the database to storing the candidates."""
    with installation(options.postgres) as site:
        site.manage("import_customers", path, "--tenant", TENANT)
        run = site.manage("find_matches", "--tenant", TENANT)
        pairs = site.python("-m", "benchmarks.offered_pairs").output["pairs"]
    print(f"    ours: {cost(run)}", flush=True)
    return run, {frozenset(p[:2]) for p in pairs}, {frozenset(p[:2]) for p in pairs if p[2]}


def splink(path: Path, options: argparse.Namespace) -> tuple[Run, Pairs]:
    with tempfile.NamedTemporaryFile("r", suffix=".csv") as found:
        run = timed([options.splink_python, ROOT / "benchmarks/splink_rival.py", path, found.name])
        with open(found.name) as file:
            pairs = set(map(frozenset, list(csv.reader(file))[1:]))
    print(f"    Splink: {cost(run)}", flush=True)
    return run, pairs


def cost(run: Run) -> str:
    return f"{run.seconds:.1f} s, {run.cpu_seconds:.1f} s of processor time, {run.peak_mb:.0f} MB"


def true_pairs(person_of: Mapping[str, object]) -> Pairs:
    records = defaultdict(list)
    for ref, person in person_of.items():
        records[person].append(ref)
    return {frozenset(pair) for refs in records.values() for pair in combinations(refs, 2)}


def clustered(pairs: Pairs) -> Pairs:
    groups: dict[str, frozenset[str]] = {}
    for pair in pairs:
        group = pair.union(*(groups.get(ref, ()) for ref in pair))
        groups |= dict.fromkeys(group, group)
    return true_pairs(groups)


def quality(who: str, offered: Pairs, true: Collection[frozenset[str]]) -> float:
    right = len(offered.intersection(true))
    f1 = 2 * right / (len(offered) + len(true))
    print(
        f"    {who}: {len(offered):,} pairs, precision {right / max(len(offered), 1):.4f}, "
        f"recall {right / len(true):.4f}, F1 {f1:.4f}",
        flush=True,
    )
    return f1


if __name__ == "__main__":
    sys.exit(main())
