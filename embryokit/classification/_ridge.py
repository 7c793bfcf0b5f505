"""Ridge regression that is tuned on inner folds, and is milder on the features that matter."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.linalg import lapack

N_FOLDS = 10
# In standard deviations, so that one wild measurement cannot decide a grade.
CLIP_SD = 3
_PENALTIES = np.geomspace(1e-3, 1e2, 21)
_LAPACK_BLOCK = 32


def ridges_by_block(
    X: np.ndarray, blocks: list[Any], tasks: list[np.ndarray], folds: list[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the :func:`tuned_ridges` of each block of columns, with zeros for the other columns.

    Under one penalty, hundreds of measurements would drown a single covariate.
    """
    for block in blocks:
        for own, held_out in tuned_ridges(X[:, block], tasks, folds):
            coef = np.zeros((X.shape[1], own.shape[1]))
            coef[block] = own
            yield coef, held_out


def tuned_ridges(
    X: np.ndarray, tasks: list[np.ndarray], folds: list[np.ndarray]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the best coefficients and their held-out predictions, for each matrix of targets.

    X is standardized. Coefficients are (features, targets), and leave out the targets' mean.
    """
    X, tasks = X - X.mean(axis=0), [targets - targets.mean(axis=0) for targets in tasks]
    products = X.T @ X if len(X) >= X.shape[1] else None
    held_out = [np.zeros((len(_PENALTIES), *targets.shape)) for targets in tasks]
    for held in folds:
        new, path_of = _ridge_without(X, products, held)
        for targets, predictions in zip(tasks, held_out, strict=True):
            predictions[:, held] = np.tensordot(new, path_of(targets), axes=1).swapaxes(0, 1)
    _, path_of = _ridge_without(X, products, np.zeros(len(X), bool))
    tuned = []
    for targets, predictions in zip(tasks, held_out, strict=True):
        best = np.square(predictions - targets).sum(axis=(1, 2)).argmin()
        tuned.append((path_of(targets)[:, best], predictions[best]))
    return tuned


def _ridge_without(
    X: np.ndarray, products: np.ndarray | None, held: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Return the held rows of a centred X, and a function that fits targets on the other rows.

    The function gives coefficients, as (features, penalties, targets). ``products`` is ``X.T @ X``.
    """
    new, n_known = X[held], np.count_nonzero(~held)
    mean = -new.sum(axis=0) / n_known
    if products is None:
        known = X[~held] - mean
    else:
        # Taking out the few held rows spares a product of all the others.
        products = products - new.T @ new - n_known * np.outer(mean, mean)

    def path_of(targets: np.ndarray) -> np.ndarray:
        targets = (targets - targets[~held].mean(axis=0)) * ~held[:, None]
        moments = X.T @ targets
        # About 1 for a feature that is pure noise.
        evidence = np.square(moments).sum(axis=1) / (np.square(targets).sum() + 1e-12)
        relevance = np.sqrt(evidence + 1)
        scale = np.sqrt(relevance / relevance.sum())[:, None]
        if products is None:
            scaled = known * scale.T
            path = scaled.T @ _solve_for_each_penalty(scaled @ scaled.T, targets[~held])
        else:
            path = _solve_for_each_penalty(products * scale * scale.T, moments * scale)
        return (scale * path).reshape(len(scale), len(_PENALTIES), -1)

    return new - mean, path_of


def _solve_for_each_penalty(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the solutions of ``(gram + penalty * I) @ x = right``, side by side.

    A tridiagonal form serves all penalties, and halves the time of a fit, which ``train``
    repeats for each fold. With ``eigh``, that command would take about a tenth longer.
    """
    size, n_targets = right.shape
    # LAPACK rotates all rows but the first, so that one is padding.
    padded = np.zeros((size + 1, size + 1), order="F")
    padded[1:, 1:] = gram.T
    packed, diagonal, beside, factors, _ = lapack.dsytrd(
        padded, lower=True, lwork=_LAPACK_BLOCK * len(padded), overwrite_a=True
    )
    reflectors = np.asfortranarray(packed[1:, :-1])

    def rotate(how: str, columns: np.ndarray) -> np.ndarray:
        workspace = _LAPACK_BLOCK * (columns.shape[1] + 130)
        return lapack.dormqr("L", how, reflectors, factors, columns, workspace)[0]

    # One system for all penalties: the padding leaves a zero between the blocks.
    solutions = lapack.dptsv(
        np.add.outer(_PENALTIES, diagonal[1:]).ravel(),
        np.tile(beside, len(_PENALTIES))[1:],
        np.tile(rotate("T", right), (len(_PENALTIES), 1)),
    )[2]
    return rotate("N", np.hstack(solutions.reshape(-1, size, n_targets)))
