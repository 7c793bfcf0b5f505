"""The classifier: multilayer perceptrons whose architectures a genetic algorithm chooses."""

import time
import warnings
from collections.abc import Collection, Sequence
from functools import partial
from itertools import islice
from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from .._typing import Seed
from .._validation import check_option, group_codes
from ._base import ProbabilisticClassifier
from ._genetic.breeding import PRESETS
from ._genetic.evolution import evolve
from ._genetic.genome import MAX_LAYERS, Architecture, Genome
from ._genetic.network import as_inputs
from ._genetic.temperature import fit_temperature
from ._genetic.trainers import TRAINERS
from ._genetic.training import Batch, Trained, build_network, fine_tune, train
from ._genetic.transfer import TRANSFERS
from ._held_out import validation_rows
from ._matrix import checked_matrix

_N_MEMBERS = 3
_TRAINABLE = tuple(name for name in TRANSFERS if name != "hardlim")
# Scaled inputs are cut off here, so that one wild value cannot overflow or decide the fitness.
_MAX_INPUT = 10


class GAMLPClassifier(ProbabilisticClassifier):
    """The three best multilayer perceptrons that a genetic search over architectures finds.

    Each network is trained on part of the rows. The rest, held out by whole groups, stop its
    training, give its fitness (mean squared error) and calibrate its probabilities.

    Parameters
    ----------
    preset : {"bovine", "human"}, default="bovine"
        Whose search to run. ``"bovine"`` [1]_ has 10% elites, 60% offspring and 30% migrants, five
        trainers and a fixed learning rate. ``"human"`` [2]_ has 20%, 60% and 20%, seven trainers
        and a gene for the learning rate.
    population_size : int, default=50
        Networks in a generation. At least 3.
    n_generations : int, default=10
        Generations, the first random one included.
    mutation_rate : float, default=0.05
        The chance that a gene of an offspring is drawn afresh.
    n_layers : (int, int), default=(1, 3)
        The fewest and most hidden layers, from 1 to 3.
    n_neurons : (int, int), default=(10, 120)
        The fewest and most neurons in a hidden layer.
    transfers : list of str, default=None
        Some of ``"logsig"``, ``"tansig"``, ``"purelin"``, ``"hardlim"``, ``"tribas"``,
        ``"radbas"`` and ``"satlin"``. None means all but ``"hardlim"``, which has no gradient.
    trainers : list of str, default=None
        Some of ``"traingd"``, ``"traingdm"``, ``"traingdx"``, ``"trainrp"``, ``"trainscg"``,
        ``"traincgf"``, ``"traincgp"`` and ``"traincgb"``. None means the preset's.
    max_epochs : int, default=100
        The most epochs for one network. Six validation failures stop it sooner.
    prune : bool, default=True
        Also stop a network whose validation error at epoch 8, 16, 32, ... is above the median
        that earlier networks had there. It nearly halves the time of a search.
    validation_fraction : float, default=0.25
        The share of each class to hold out.
    refit : bool, default=True
        Train the three winners a little further on all rows, so that none goes unused.
    max_time : float, default=None
        Seconds after which the search ends with the best so far. The first three networks are
        always trained. A search that the clock ends is not reproducible.
    n_jobs : int, default=None
        Processes that train networks; one inside a parallel search. The result does not depend
        on it.
    random_state : int, RandomState or None, default=None
        Seeds the split, the search and every network.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    architectures_ : list of dict
        The three fittest distinct architectures, best first (fewer if the search met fewer):
        ``hidden_layer_sizes``, ``hidden_transfers``, ``output_transfer``, ``trainer`` and
        ``learning_rate``, which is None for a trainer that has none.
    weights_ : list of ndarray
        Each member's (neurons, inputs + 1) matrices, biases last, flattened end to end.
    temperatures_ : ndarray of shape (n_members,)
        What divides each member's outputs before the softmax.
    validation_accuracies_ : ndarray of shape (n_members,)
        Each member's accuracy on the held-out rows. They chose it, so this is optimistic.
    history_ : list of dict
        One per generation: ``generation``, ``n_trained``, and the validation ``best_error``,
        ``best_accuracy`` (both of the fittest), ``median_error`` and ``median_accuracy``.
    center_, scale_ : ndarray of shape (n_features_in_,)
        ``(X - center_) * scale_`` maps the training rows onto [-1, 1].
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had string column names.

    References
    ----------
    .. [1] Rocha et al. (2017), Scientific Reports 7, 7659.
    .. [2] Rocha et al. (2017), IJCCI, 354-359. doi:10.5220/0006515803540359

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from embryokit.classification import GAMLPClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = GAMLPClassifier(population_size=10, n_generations=2, random_state=0).fit(X, y)
    >>> model.predict(X[[0, -1]])
    array([0, 2])
    """

    # With metadata routing on, the groups of an outer split reach the inner one unasked.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        preset: str = "bovine",
        *,
        population_size: int = 50,
        n_generations: int = 10,
        mutation_rate: float = 0.05,
        n_layers: tuple[int, int] = (1, 3),
        n_neurons: tuple[int, int] = (10, 120),
        transfers: Sequence[str] | None = None,
        trainers: Sequence[str] | None = None,
        max_epochs: int = 100,
        prune: bool = True,
        validation_fraction: float = 0.25,
        refit: bool = True,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.preset = preset
        self.population_size = population_size
        self.n_generations = n_generations
        self.mutation_rate = mutation_rate
        self.n_layers = n_layers
        self.n_neurons = n_neurons
        self.transfers = transfers
        self.trainers = trainers
        self.max_epochs = max_epochs
        self.prune = prune
        self.validation_fraction = validation_fraction
        self.refit = refit
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search for the architectures and train the ensemble.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite features, in any units.
        y : array-like of shape (n_samples,)
            Class labels.
        groups : array-like of shape (n_samples,), default=None
            Such as patients. No group is split between training and validation.

        Returns
        -------
        self : GAMLPClassifier
        """
        self._check_numbers()
        genome = self._genome()
        deadline = time.time() + (self.max_time or np.inf)
        features, codes = self._start_fit(X, y)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        held = validation_rows(
            codes, group_codes(groups, len(codes)), self.validation_fraction, rng
        )

        low, high = features[~held].min(axis=0), features[~held].max(axis=0)
        self.center_ = (low + high) / 2
        self.scale_ = np.divide(2, high - low, out=np.zeros_like(low), where=high > low)
        members = np.arange(len(self.classes_))[:, None] == codes
        training, validation, everything = (
            Batch(self._inputs(features[rows], np.float32), members[:, rows])
            for rows in (~held, held, slice(None))
        )

        best = self._search(genome, training, validation, deadline, rng)
        self.architectures_ = [member.architecture for member in best]
        self.validation_accuracies_ = np.array([member.accuracy for member in best])
        self.temperatures_ = np.array(
            [fit_temperature(member.scores, validation.members.T) for member in best]
        )
        share = held.mean() if self.refit else 0
        self.weights_ = [fine_tune(member, everything, share) for member in best]
        _warn_of_hardlim(self.architectures_)
        return self

    def predict_member_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each network's class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_members, n_classes)
            ``classes_[probabilities.argmax(axis=2)]`` are the networks' votes.
        """
        check_is_fitted(self, "weights_")
        # In double precision, a row's result does not depend on the rows beside it.
        inputs = self._inputs(checked_matrix(self, X), np.float64)
        scores = [
            build_network(architecture, len(self.classes_), inputs).scores(weights)
            for architecture, weights in zip(self.architectures_, self.weights_, strict=True)
        ]
        return softmax(np.stack(scores, axis=1) / self.temperatures_[:, None], axis=2)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the mean of the networks' class probabilities, (n_samples, n_classes)."""
        return self.predict_member_proba(X).mean(axis=1)

    def _inputs(self, X: np.ndarray, dtype: type) -> np.ndarray:
        scaled = (X - self.center_) * self.scale_
        return as_inputs(scaled.clip(-_MAX_INPUT, _MAX_INPUT), dtype)

    def _search(
        self,
        genome: Genome,
        training: Batch,
        validation: Batch,
        deadline: float,
        rng: np.random.Generator,
    ) -> list[Trained]:
        generations = evolve(
            partial(train, training, validation, self.max_epochs),
            genome,
            PRESETS[self.preset],
            size=self.population_size,
            mutation_rate=self.mutation_rate,
            n_best=_N_MEMBERS,
            prune=self.prune,
            deadline=deadline,
            n_jobs=self.n_jobs,
            rng=rng,
        )
        self.history_: list[dict[str, float]] = []
        with tqdm(total=self.n_generations, unit="generation", disable=not self.verbose) as bar:
            for best, summary in islice(generations, self.n_generations):
                self.history_.append({"generation": len(self.history_) + 1, **summary})
                bar.set_postfix(validation_accuracy=best[0].accuracy, refresh=False)
                bar.update()
        return best

    def _check_numbers(self) -> None:
        check_scalar(self.population_size, "population_size", Integral, min_val=_N_MEMBERS)
        check_scalar(self.n_generations, "n_generations", Integral, min_val=1)
        check_scalar(self.max_epochs, "max_epochs", Integral, min_val=1)
        check_scalar(self.mutation_rate, "mutation_rate", Real, min_val=0, max_val=1)
        positive = partial(check_scalar, target_type=Real, min_val=0, include_boundaries="neither")
        positive(self.validation_fraction, "validation_fraction", max_val=1)
        if self.max_time is not None:
            positive(self.max_time, "max_time")

    def _genome(self) -> Genome:
        check_option(self.preset, "preset", PRESETS)
        preset = PRESETS[self.preset]
        return Genome(
            n_layers=_check_range(self.n_layers, "n_layers", MAX_LAYERS),
            n_neurons=_check_range(self.n_neurons, "n_neurons"),
            transfers=_check_names(self.transfers, "transfers", TRANSFERS) or _TRAINABLE,
            trainers=_check_names(self.trainers, "trainers", TRAINERS) or preset.trainers,
            learning_rates=preset.learning_rates,
        )


def _check_range(bounds: tuple[int, int], name: str, limit: int | None = None) -> range:
    if np.shape(bounds) != (2,):
        raise ValueError(f"{name} must be a pair (fewest, most); got {bounds!r}.")
    fewest = check_scalar(bounds[0], f"{name}[0]", Integral, min_val=1)
    most = check_scalar(bounds[1], f"{name}[1]", Integral, min_val=fewest, max_val=limit)
    return range(fewest, most + 1)


def _check_names(
    chosen: Sequence[str] | None, name: str, options: Collection[str]
) -> tuple[str, ...]:
    if chosen is None:
        return ()
    if np.ndim(chosen) != 1 or not len(chosen):
        raise ValueError(f"{name} must be None or a list of at least one name; got {chosen!r}.")
    for value in chosen:
        check_option(value, f"Each of {name}", options)
    return tuple(map(str, chosen))


def _warn_of_hardlim(architectures: list[Architecture]) -> None:
    if any("hardlim" in (*a["hidden_transfers"], a["output_transfer"]) for a in architectures):
        warnings.warn(
            "A network of the ensemble uses hardlim, which has no gradient, so its layers up to "
            "that one keep their random weights. Leave it out of `transfers`, or search longer.",
            stacklevel=3,
        )
