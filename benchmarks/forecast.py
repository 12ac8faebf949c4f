"""Measures the forecast beside lifetimes. Exits 1 when a target is missed.

python -m benchmarks.forecast [--retail FILE] [--cdnow FILE] [--lifetimes-python PYTHON]
"""

import argparse
import csv
import gzip
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from pathlib import Path

import numpy as np

from benchmarks.imports import Targets
from benchmarks.installation import ROOT, TENANT, Run, installation, timed
from orders.forecast.backtest import auc
from orders.forecast.computing import compute
from orders.forecast.history import Array, Ledger
from orders.forecast.method import Purchasers, predict
from tests.orders.forecast.simulation import OPENED, SHAPES, ledger_of, steady

DAYS = 90
PEERS = {"BG/NBD": "BetaGeoFitter", "MBG/NBD": "ModifiedBetaGeoFitter"}
RETAIL_DAYS = (date(2011, 5, 31), date(2011, 9, 9))
CDNOW_DAYS = (date(1997, 9, 30), date(1998, 3, 31))
BLOCK, LAST_DAY = 20_000, OPENED + 719


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--retail", type=Path, help="online_retail.csv.gz")
    parser.add_argument("--cdnow", type=Path, help="CDNOW_sample.txt, from lifetimes' datasets")
    parser.add_argument("--lifetimes-python", default=sys.executable, help="has lifetimes")
    parser.add_argument("--customers", type=int, default=1_000_000)
    parser.add_argument("--shapes", action="store_true", help="also compare on invented shops")
    parser.add_argument("--only-ours", action="store_true", help=argparse.SUPPRESS)
    options, targets = parser.parse_args(), Targets()
    if options.only_ours:
        ledger, started = large_ledger(options.customers), time.perf_counter()
        compute(ledger, LAST_DAY, DAYS)
        print(json.dumps({"seconds": time.perf_counter() - started}))
        return 0

    speed(options, targets)
    if options.retail:
        for name, ours, (table, actual) in online_retail(options.retail):
            auc_ratio, rmse_ratio = compare(name, ours, table, actual, options)
            targets.at_least("percent of the better peer's AUC", 100 * auc_ratio, 99)
            targets.at_most("percent of the better peer's RMSE", 100 * rmse_ratio, 101)
    for name, ledger, day in other_shops(options):
        now = Purchasers.on(ledger, day)
        said = predict(ledger, now, DAYS)
        compare(name, (said.chance, said.purchases), *around(ledger, now), options)
    return 1 if targets.missed else 0


def speed(options: argparse.Namespace, targets: Targets) -> None:
    """Ours starts from the orders, and also forecasts spend and runs its backtest."""
    print(f"{options.customers:,} invented customers", flush=True)
    arguments = ["-m", "benchmarks.forecast", "--only-ours", "--customers", options.customers]
    runs = {"ours": timed([sys.executable, *map(str, arguments)])}
    # In a process of its own: a child's peak memory starts from what its parent holds.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as aside:
        table = Path(folder, "customers.npy")
        aside.submit(save_large_table, table, options.customers).result()
        runs |= {name: lifetimes(options, table, model) for name, model in PEERS.items()}
    for name, run in runs.items():
        failed = "" if run.output.get("converged", True) else ", and it did not converge"
        print(f"    {name}: {run.output['seconds']:.1f} s, {run.peak_mb:.0f} MB{failed}")
    ours = runs.pop("ours")
    fastest = min(run.output["seconds"] for run in runs.values())
    targets.at_most("times the faster peer's time", ours.output["seconds"] / fastest, 1)
    targets.at_most("MB", ours.peak_mb, 500)


def large_ledger(customers: int) -> Ledger:
    blocks = (ledger_of(*steady(n, min(BLOCK, customers - n))) for n in range(0, customers, BLOCK))
    return Ledger([each.blocks[0] for each in blocks])


def save_large_table(path: Path, customers: int) -> None:
    ledger = large_ledger(customers)
    np.save(path, around(ledger, Purchasers.on(ledger, LAST_DAY))[0])


def around(ledger: Ledger, now: Purchasers) -> tuple[Array, Array]:
    """The table that lifetimes takes, and each purchaser's purchases in the days that followed."""
    table = np.array([now.history.repeats, now.history.span, now.history.age])
    return table, ledger.totals(now.day + DAYS, DAYS).purchases[now.numbers]


def online_retail(path: Path) -> Iterator[tuple[str, tuple[Array, Array], tuple[Array, Array]]]:
    """Ours is the file that the `forecast` command writes after an import."""
    with installation(None) as site, tempfile.TemporaryDirectory() as folder:
        site.import_orders(path.resolve())
        refs, ledger = retail_ledger(path)
        for day in RETAIL_DAYS:
            written = Path(folder, f"{day}.csv")
            asked = ("--tenant", TENANT, "--store", "main", "--as-of", day, "--output", written)
            site.manage("forecast", *asked)
            with written.open() as file:
                rows = {float(row["ref"]): row for row in csv.DictReader(file)}
            now = Purchasers.on(ledger, day.toordinal())
            chance, purchases = (
                np.array([float(rows[ref][name]) for ref in refs[now.numbers]])
                for name in ("chance_to_buy", "expected_purchases")
            )
            yield f"Online Retail, {day}", (chance, purchases), around(ledger, now)


def retail_ledger(path: Path) -> tuple[Array, Ledger]:
    """Read without the product's importer, so that the outcomes do not depend on it."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        bought = {
            (float(row["CustomerID"]), date.fromisoformat(row["InvoiceDate"][:10]).toordinal())
            for row in csv.DictReader(file)
            if row["CustomerID"] and not row["InvoiceNo"].startswith("C")
        }
    who, on = np.array(sorted(bought)).T
    refs, numbers = np.unique(who, return_inverse=True)
    return refs, ledger_of(numbers, on, np.ones(len(on)))


def other_shops(options: argparse.Namespace) -> Iterator[tuple[str, Ledger, int]]:
    if options.cdnow:
        rows = np.loadtxt(options.cdnow, dtype=str)
        on = np.array([date.fromisoformat(text).toordinal() for text in rows[:, 2]])
        ledger = ledger_of(rows[:, 1].astype(int) - 1, on, rows[:, 4].astype(float) * 100)
        yield from ((f"CDNOW, {day}", ledger, day.toordinal()) for day in CDNOW_DAYS)
    if options.shapes:
        yield from ((name, ledger_of(*shop(1)), OPENED + 600) for name, shop in SHAPES.items())


def compare(
    name: str, ours: tuple[Array, Array], table: Array, actual: Array, options: argparse.Namespace
) -> tuple[float, float]:
    """Returns our AUC and our RMSE, each as a ratio to that of the better peer."""
    print(f"{name}: {len(actual):,} customers, of whom {np.count_nonzero(actual):,} purchased")
    said = {"ours": ours}
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "customers.npy"), Path(folder, "scores.npy")
        np.save(source, table)
        for peer, model in PEERS.items():
            if lifetimes(options, source, model, target).output["converged"]:
                said[peer] = np.load(target), np.load(target)
            else:
                print(f"    {peer}: did not converge")
    scores = {}
    for who, (ranks, purchases) in said.items():
        scores[who] = auc(ranks, actual > 0) or 0, np.sqrt(np.mean((purchases - actual) ** 2))
        share = purchases.sum() / actual.sum()
        print(
            "    {}: AUC {:.4f}, RMSE {:.3f}, {:.0%} of the actual total".format(
                who, *scores[who], share
            )
        )
    our_auc, our_rmse = scores.pop("ours")
    aucs, errors = zip(*scores.values() or [(np.nan, np.nan)], strict=True)
    return our_auc / max(aucs), our_rmse / min(errors)


def lifetimes(options: argparse.Namespace, *arguments: object) -> Run:
    return timed([options.lifetimes_python, ROOT / "benchmarks/lifetimes_rival.py", *arguments])


if __name__ == "__main__":
    sys.exit(main())
