"""Seeded win-back campaigns whose truth is known.

People differ widely in how often they buy, and spend is log-normal. Newcomers join at each weekly
send. A buyer leaves the segment, and everyone else enters again after three weeks, so who enters
again depends on the arm. A window lasts ten days, and so overlaps the next.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from orders.experiments.contrasts import compare_groups, comparisons_among
from orders.experiments.outcomes import Window
from orders.experiments.pooling import HOLDOUT, FollowUp, Redemption, Sale, Send

EVERY, WINDOW = 7, 10
MARGIN, COUPON = 0.4, 500
DAYS = [date(2026, 1, 1) + timedelta(n) for n in range(400)]


def read(sends, sales, redemptions=()):
    """The contrasts over all the days, and from the second send on also over first windows."""
    follow_up, found = FollowUp(sends), []
    for first_window in (False, True)[: len(sends)]:
        groups = follow_up.groups(sales, redemptions, first_window=first_window)
        found.append(compare_groups(groups, comparisons_among(len(groups), len(sends)), MARGIN))
    return found


@dataclass(frozen=True)
class World:
    people: int = 600
    sends: int = 6
    holdout: float = 0.1
    # Each arm multiplies the chance to buy by this while a person's window is open.
    boosts: tuple[float, ...] = (1, 1)
    daily_chance: float = 0.006
    skew: float = 1.2
    coupons: bool = False
    reentry: int = 21
    there_at_first: float = 0.5

    def run(self, chance):
        """Returns the sends, the sales and the redemptions of one campaign."""
        n, arms = self.people, len(self.boosts)
        shares = [self.holdout, *[(1 - self.holdout) / arms] * arms]
        group = chance.choice([HOLDOUT, *range(arms)], n, p=shares)
        boost = np.array([*self.boosts, 1])[group]
        is_there = chance.random(n) < self.there_at_first
        due = np.where(is_there, 0, chance.integers(0, self.sends, n) * EVERY)
        entered, has_bought = np.full(n, -999), np.zeros(n, bool)

        # Each person has chances to buy at the highest rate, and takes some of them.
        length, most = (self.sends - 1) * EVERY + WINDOW, max(1, *self.boosts)
        rate = chance.gamma(1, self.daily_chance, n)
        who = np.repeat(np.arange(n), chance.poisson(rate * length * most))
        when, luck = chance.integers(0, length, len(who)), chance.random(len(who)) * most
        totals = (COUPON + chance.lognormal(8, self.skew, len(who))).astype(int)

        sends, sales, redemptions = [], [], []
        for start in range(0, self.sends * EVERY, EVERY):
            drawn = np.flatnonzero((due <= start) & ~has_bought)
            entered[drawn], due[drawn] = start, start + self.reentry
            window = Window(DAYS[start], DAYS[start + WINDOW - 1])
            sends.append(
                Send(window, list(zip(drawn.tolist(), group[drawn].tolist(), strict=True)))
            )

            end = start + EVERY if len(sends) < self.sends else length
            is_open = when < entered[who] + WINDOW
            taken = (start <= when) & (when < end) & (luck < np.where(is_open, boost[who], 1))
            for order in np.flatnonzero(taken).tolist():
                person, day = int(who[order]), DAYS[when[order]]
                has_code = is_open[order] and group[person] != HOLDOUT and not has_bought[person]
                cost = COUPON if self.coupons and has_code else 0
                sales.append(Sale(order, person, day, True, int(totals[order]) - cost))
                if cost:
                    redemptions.append(Redemption(order, person, person, day, cost))
                has_bought[person] |= entered[person] >= 0
        return sends, sales, redemptions

    def tally(self, campaigns, seed=1, truth=None):
        """Counts the campaigns with any interval, and those in which one misses the truth.

        `truth` has a mapping for each of those that `read` gives. Without it there is no effect.
        """
        chance, counts = np.random.default_rng(seed), Counter()
        for _ in range(campaigns):
            judged = [
                (found.ci95, true)
                for days, contrasts in enumerate(read(*self.run(chance)))
                for pair, contrast in contrasts.items()
                for found, true in zip(
                    contrast.differences, truth[days][pair] if truth else (0, 0, 0), strict=True
                )
                if found.ci95
            ]
            counts["judged"] += bool(judged)
            counts["missed"] += any(not low <= true <= high for (low, high), true in judged)
        return counts
