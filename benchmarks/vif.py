"""Whether VIFSelector keeps the columns that a statsmodels loop does: python -m benchmarks.vif"""

import warnings

import numpy as np
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.tools import add_constant

from embryokit.selection import VIFSelector


def collinear_features(n_samples, n_features, seed=0):
    """Features of unlike scales, a third of them noisy mixtures of the rest."""
    rng = np.random.default_rng(seed)
    n_mixed = n_features // 3
    free = rng.normal(size=(n_samples, n_features - n_mixed))
    mixed = free @ rng.normal(size=(free.shape[1], n_mixed))
    mixed += rng.normal(size=mixed.shape) * mixed.std(axis=0) * rng.uniform(0.02, 0.15, n_mixed)
    X = rng.permutation(np.hstack([free, mixed]), axis=1)
    return (X + rng.uniform(0, 5, n_features)) * 10 ** rng.uniform(-2, 2, n_features)


def statsmodels_loop(X, threshold=10):
    """The columns kept by one regression per column and round."""
    kept = list(range(X.shape[1]))
    while True:
        design = add_constant(X[:, kept])
        vif = [variance_inflation_factor(design, 1 + i) for i in range(len(kept))]
        if max(vif) <= threshold:
            return kept
        del kept[np.argmax(vif)]


def main():
    warnings.filterwarnings("ignore", "The design matrix is poorly conditioned")
    X = collinear_features(482, 36)
    kept = VIFSelector().fit(X).get_support(indices=True).tolist()
    print(f"482x36: {len(kept)} columns kept, same as statsmodels: {kept == statsmodels_loop(X)}")


if __name__ == "__main__":
    main()
