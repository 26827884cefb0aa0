"""The usual drift tests. Each takes reference rows and new rows, and says whether to alarm."""

from functools import partial

import numpy as np
from scipy import stats
from scipy.spatial.distance import pdist

ALPHA = 0.05


def ks(before, now, rng) -> bool:
    return stats.ks_2samp(before, now, method="asymp").pvalue.min() <= ALPHA / before.shape[1]


def psi(before, now, rng, limit: float) -> bool:
    worst = 0.0
    for old, new in zip(before.T, now.T, strict=True):
        cuts = np.unique(np.quantile(old, np.arange(1, 10) / 10))
        p, q = (
            np.maximum(np.bincount(cuts.searchsorted(v), minlength=len(cuts) + 1) / len(v), 1e-4)
            for v in (old, new)
        )
        worst = max(worst, (q - p) @ np.log(q / p))
    return worst > limit


def mmd(before, now, rng) -> bool:
    rows = (np.r_[before, now] / np.maximum(before.std(axis=0), 1e-3)).astype(np.float32)
    width = float(np.median(pdist(rng.choice(rows, 300, replace=False), "sqeuclidean")))
    norms = (rows * rows).sum(axis=1)
    kernel = np.exp((2 * rows @ rows.T - norms - norms[:, None]) / width)
    signs = np.repeat(np.float32([1 / len(before), -1 / len(now)]), [len(before), len(now)])
    splits = np.array([signs, *(rng.permutation(signs) for _ in range(99))])
    values = ((splits @ kernel) * splits).sum(axis=1)
    return np.mean(values >= values[0]) <= ALPHA


def classifier(before, now, rng) -> bool:
    import lightgbm

    rows, new = np.r_[before, now], np.arange(len(before) + len(now)) >= len(before)
    train, test = np.array_split(rng.permutation(len(rows)), 2)
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows[train], new[train]), 50)
    scores, new = booster.predict(rows[test]), new[test]
    return stats.mannwhitneyu(scores[new], scores[~new], alternative="greater").pvalue <= ALPHA


PEERS = {
    "KS": ks,
    "PSI > 0.1": partial(psi, limit=0.1),
    "PSI > 0.2": partial(psi, limit=0.2),
    "MMD": mmd,
    "Classifier": classifier,
}
