"""Fits the two models of lifetimes to a table of customers, and scores the next 90 days.

python benchmarks/lifetimes_rival.py CUSTOMERS.npy MODEL [SCORES.npy]

The table is ready-made, with rows of repeats, recency and age. So its time leaves out the work of
summing up orders, and it forecasts neither spend nor a held-back period.
"""

import contextlib
import json
import sys
import time
import warnings

import lifetimes
import numpy as np
from lifetimes.utils import ConvergenceError


def main(source: str, name: str, target: str = "") -> None:
    repeats, recency, age = np.load(source).astype(float)
    started, converged = time.perf_counter(), False
    with contextlib.redirect_stdout(sys.stderr), contextlib.suppress(ConvergenceError):
        model = getattr(lifetimes, name)().fit(repeats, recency, age)
        scores, converged = model.predict(90, repeats, recency, age), True
    print(json.dumps({"seconds": time.perf_counter() - started, "converged": converged}))
    if target and converged:
        np.save(target, np.nan_to_num(scores))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
