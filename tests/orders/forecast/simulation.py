"""Invented shops of several shapes. Each is three arrays: who purchased, when, and for how much."""

from datetime import date

import numpy as np

from orders.forecast.history import ENTRY, Block, Ledger

OPENED = date(2024, 1, 1).toordinal()


def steady(seed, people=2000, days=720, *, gap=70, lifetime=500, shape=0.8, regularity=1, season=0):
    """Customers arrive evenly, and purchase at a pace of their own until they leave.

    With a high `regularity`, their gaps are nearly equal. `season` thins out half of each year.
    """
    random = np.random.default_rng(seed)
    on = random.uniform(0, days, people)
    leaves = np.minimum(on + random.exponential(lifetime, people), days)
    gaps = gap / np.maximum(random.gamma(shape, 1 / shape, people), 1e-6)
    who, found = np.arange(people), []
    while len(who):
        found.append((who, on))
        on = on + random.gamma(regularity, gaps[who] / regularity)
        who, on = who[on < leaves[who]], on[on < leaves[who]]
    who, on = map(np.concatenate, zip(*found, strict=True))
    kept = random.random(len(on)) >= season * (1 + np.cos(2 * np.pi * on / 365)) / 2
    amounts = random.lognormal(8, 0.6, people)[who] * random.lognormal(0, 0.5, len(who))
    return who[kept], OPENED + on[kept].astype(int), amounts[kept].round()


def with_a_whale(seed):
    who, on, amounts = steady(seed)
    daily = np.arange(OPENED, OPENED + 720)
    whale = np.full(720, who.max() + 1), daily, np.full(720, 5e8)
    return tuple(map(np.concatenate, zip((who, on, amounts), whale, strict=True)))


SHAPES = {
    "steady": steady,
    "subscriptions": lambda seed: steady(seed, gap=30, lifetime=300, shape=400, regularity=200),
    "mostly one-time": lambda seed: steady(seed, 5000, gap=900, lifetime=250, shape=0.3),
    "seasonal": lambda seed: steady(seed, 3000, gap=40, season=0.85),
    "nobody leaves": lambda seed: steady(seed, lifetime=1e9),
    "tiny": lambda seed: steady(seed, 80),
    "one whale": with_a_whale,
}


def ledger_of(who, on, amounts, block=20_000):
    entries = np.zeros(len(who), ENTRY)
    entries["day"] = entries["known_on"] = on
    entries["person"], entries["orders"], entries["amount"] = who % block, 1, amounts
    people = int(who.max()) + 1
    return Ledger(
        [
            Block(min(block, people - first), entries[who // block == first // block])
            for first in range(0, people, block)
        ]
    )
