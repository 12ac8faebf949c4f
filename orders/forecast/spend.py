"""What a person's next purchase is worth, by Bühlmann's credibility."""

import numpy as np

from orders.forecast.history import Array, History


def spend_per_purchase(people: History) -> Array:
    """Each person's own average, drawn towards the store's while they have made few purchases."""
    own = np.maximum(people.spend, 0) / people.purchases
    # The top hundredth is capped here, so that one huge customer does not raise everyone's.
    usual = np.minimum(own, np.quantile(own, 0.99, method="lower")).mean()
    trust = _credibility(people)
    return trust * own + (1 - trust) * usual


def _credibility(people: History) -> Array:
    """High where people differ more from each other than one person's purchases do.

    Both variances are of logarithms, which a few huge orders cannot swamp.
    """
    paid = people.priced > 0
    counts, means = people.priced[paid], people.log_mean[paid].astype("f8")
    if counts.sum() == len(counts):
        return np.zeros(len(people))
    within = people.log_squares.sum(dtype="f8") / (counts.sum() - len(counts))
    between = max(means.var() - within * np.mean(1 / counts), 0)
    return people.purchases * between / (people.purchases * between + max(within, 1e-12))
