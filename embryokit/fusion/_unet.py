"""Fusion by a trained U-Net."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from numbers import Integral, Real
from statistics import mode
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags, check_scalar
from sklearn.utils.random import sample_without_replacement

from .._alignment.warp import warp_stack
from .._imaging.stacks import check_stack, restore_type
from .._keras.backend import import_keras
from .._keras.inference import NetworkMixin
from .._keras.optimizers import cosine_schedule
from .._keras.padding import pad_to, round_up
from .._keras.training import draw_seeds, train
from .._specimen import Specimen
from .._typing import Cache, Images, Seed, Targets
from .._validation import check_option
from ..base import as_samples, as_specimens, map_specimens
from ..exceptions import SampleError, UnusableImageError
from ._base import Fuser
from ._laplacian import LaplacianPyramidFuser
from ._networks.examples import Example, draw_batches, mean_and_scale, standardize
from ._networks.paper import PaperUNet
from ._networks.slim import SlimUNet
from ._scoring import holds_images

_ARCHITECTURES: dict[str, type[SlimUNet | PaperUNet]] = {"slim": SlimUNet, "paper": PaperUNet}


class KerasUNetFuser(NetworkMixin, Fuser):
    """Fuse each focal stack with a U-Net, trained on another fuser's results or on true images.

    Needs the ``deep`` extra. ``load_model("unet-fuser")`` gives one that is trained already.
    Each pixel of the result lies between the darkest and the brightest plane at that pixel.

    Parameters
    ----------
    architecture : {"slim", "paper"}, default="slim"
        ``"slim"`` weighs the planes at each scale, and takes any number of them. ``"paper"``
        draws the image directly, with 31 million weights, and takes only as many planes as it
        was trained on.
    filters : tuple of int, optional
        The filters of each level: by default (8, 16, 16, 16) for ``"slim"`` and
        (64, 128, 256, 512, 1024) for ``"paper"``.
    teacher : fuser, optional
        Makes the targets, from the planes as the network sees them, unless y holds images. By
        default ``LaplacianPyramidFuser()``.
    epochs : int, default=10
    steps_per_epoch : int, default=50
        How many batches of random crops make an epoch.
    batch_size : int, default=8
    crop_size : int, default=96
        The side of the crops, rounded up to a size that the network can halve.
    learning_rate : float, optional
        Adam's highest rate: by default 0.01 for ``"slim"`` and 0.0003 for ``"paper"``.
    max_stacks : int or None, default=200
        Training holds its stacks in memory, so of more than this many it reads a random choice.
    align : bool, default=True
        Whether to remove drift as ``StackAligner()`` does, in training and afterwards.
    random_state : int or RandomState, optional
    verbose : bool, default=False
        Whether to show a progress bar while training.
    memory : str or joblib.Memory, optional
        Where to cache the result of each image.
    n_jobs : int, optional
        How many stacks to read and align at once. The network itself uses all cores.

    Attributes
    ----------
    weights_ : list of ndarray
        Empty if X held only single images, which leave nothing to learn.
    loss_curve_ : list of float
        Each epoch's mean error on standardized grey levels: absolute for ``"slim"``, squared for
        ``"paper"``.
    architecture_ : str
    filters_ : tuple of int
    n_planes_ : int or None
        How many planes the network takes. None if it takes any number.

    Examples
    --------
    >>> from embryokit.datasets import make_focal_stacks
    >>> stacks, truths = make_focal_stacks(4, size=64, random_state=0)
    >>> KerasUNetFuser(epochs=1, random_state=0).fit_transform(stacks)[0]  # doctest: +SKIP
    Specimen(uint8 (64, 64))
    """

    weights_: list[np.ndarray]
    loss_curve_: list[float]

    def __init__(
        self,
        *,
        architecture: str = "slim",
        filters: tuple[int, ...] | None = None,
        teacher: Any = None,
        epochs: int = 10,
        steps_per_epoch: int = 50,
        batch_size: int = 8,
        crop_size: int = 96,
        learning_rate: float | None = None,
        max_stacks: int | None = 200,
        align: bool = True,
        random_state: Seed = None,
        verbose: bool = False,
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.architecture = architecture
        self.filters = filters
        self.teacher = teacher
        self.epochs = epochs
        self.steps_per_epoch = steps_per_epoch
        self.batch_size = batch_size
        self.crop_size = crop_size
        self.learning_rate = learning_rate
        self.max_stacks = max_stacks
        self.align = align
        self.random_state = random_state
        self.verbose = verbose
        self.memory = memory
        self.n_jobs = n_jobs

    def fit(self, X: Images, y: Targets = None) -> Self:
        """Train a new network on the stacks in X.

        Parameters
        ----------
        X : stacks, in any form that :func:`embryokit.base.as_specimens` takes
            Single images among them are skipped.
        y : images or their files, optional
            The all-in-focus images, in the coordinates of each stack's middle plane. Any other
            y, such as grades, is ignored.
        """
        self._check_params()
        adam = import_keras().optimizers.Adam
        choice_seed, network_seed, batch_seed = draw_seeds(self.random_state, 3)
        kind = _ARCHITECTURES[self.architecture]
        design = kind() if self.filters is None else kind(tuple(map(int, self.filters)))
        examples = self._read_examples(X, y, choice_seed)
        n_planes = None if design.takes_any_planes else _shared_plane_count(examples)

        weights, curve = [], []
        if examples:
            network = design.build(n_planes, network_seed)
            batches = draw_batches(
                [*examples.values()], self.batch_size, self.crop_size, design.multiple, batch_seed
            )
            rate = self.learning_rate or design.learning_rate
            prepared = ((design.prepare(stacks), targets) for stacks, targets in batches)
            history = train(
                network,
                lambda epoch: islice(prepared, self.steps_per_epoch),
                loss=design.loss,
                optimizer=adam(cosine_schedule(rate, self.epochs * self.steps_per_epoch)),
                epochs=self.epochs,
                verbose=self.verbose,
            )
            weights, curve = network.get_weights(), [scores["loss"] for scores in history]
        self.architecture_, self.filters_ = self.architecture, design.filters
        self.n_planes_, self.weights_, self.loss_curve_ = n_planes, weights, curve
        return self

    def _check_params(self) -> None:
        super()._check_params()
        check_option(self.architecture, "architecture", _ARCHITECTURES)
        for name in ("epochs", "steps_per_epoch", "batch_size", "crop_size"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        if self.max_stacks is not None:
            check_scalar(self.max_stacks, "max_stacks", Integral, min_val=1)
        if self.learning_rate is not None:
            rate = self.learning_rate
            check_scalar(rate, "learning_rate", Real, min_val=0, include_boundaries="neither")
        if self.filters is not None:
            if np.ndim(self.filters) != 1 or len(self.filters) == 0:
                raise ValueError(f"filters must hold one number per level; got {self.filters!r}.")
            for count in self.filters:
                check_scalar(count, "filters", Integral, min_val=1)
        is_fuser = hasattr(self.teacher, "transform") and not isinstance(self.teacher, type)
        if self.teacher is not None and not is_fuser:
            raise TypeError(f"teacher must be a fuser, such as ECCFuser(); got {self.teacher!r}.")

    def _read_examples(self, X: Images, y: Targets, seed: int) -> dict[int, Example]:
        """Read the stacks to learn from, keyed by their position in X."""
        samples = as_samples(X)
        truths = as_samples(y) if holds_images(y) else None
        if not samples:
            raise ValueError("X is empty, but training needs at least one stack.")
        if truths is not None and len(truths) != len(samples):
            raise ValueError(f"There are {len(samples)} stacks but {len(truths)} images in y.")
        count = min(len(samples), self.max_stacks or len(samples))
        chosen = sorted(sample_without_replacement(len(samples), count, random_state=seed).tolist())
        with _errors_at(chosen):
            aligned = map_specimens(self._aligned_planes, [samples[p] for p in chosen], self.n_jobs)
        stacks = {p: planes for p, planes in zip(chosen, aligned, strict=True) if len(planes) > 1}
        if not stacks:
            return {}
        with _errors_at([*stacks], "its target: "):
            given = (
                [truths[p] for p in stacks] if truths else self._teacher_targets([*stacks.values()])
            )
            images = [specimen.image for specimen in as_specimens(given, n_jobs=self.n_jobs)]
        targets = dict(zip(stacks, images, strict=True))
        _raise_if_any(
            {
                position: f"its target has shape {targets[position].shape}, not {planes.shape[1:]}"
                for position, planes in stacks.items()
                if targets[position].shape != planes.shape[1:]
            }
        )
        return {position: Example(stacks[position], targets[position]) for position in stacks}

    def _aligned_planes(self, specimen: Specimen) -> np.ndarray:
        planes = check_stack(specimen.image)
        return warp_stack(planes, self._find_alignment(planes)) if self.align else planes

    def _teacher_targets(self, stacks: list[np.ndarray]) -> Any:
        teacher = LaplacianPyramidFuser() if self.teacher is None else clone(self.teacher)
        # The network cannot move planes, so its targets must not either.
        if isinstance(teacher, Fuser):
            teacher.align = False
        return teacher.fit(stacks, None).transform(stacks)

    def _combine(self, planes: np.ndarray) -> np.ndarray:
        if not self.weights_:
            raise UnusableImageError("a stack, but the fuser was fitted on single images only")
        if self.n_planes_ not in (None, len(planes)):
            raise UnusableImageError(_plane_count_message(len(planes), self.n_planes_))
        design = _ARCHITECTURES[self.architecture_](self.filters_)
        _, height, width = planes.shape
        mean, deviation = mean_and_scale(planes)
        padded = pad_to(planes, round_up(height, design.multiple), round_up(width, design.multiple))
        inputs = design.prepare(standardize(padded, mean, deviation)[None])
        output = self._run(inputs)
        fused = output[0, :height, :width, 0] * deviation + mean
        return restore_type(fused.clip(planes.min(axis=0), planes.max(axis=0)), planes)

    def _network(self) -> Any:
        network = _ARCHITECTURES[self.architecture_](self.filters_).build(self.n_planes_, 0)
        network.set_weights(self.weights_)
        return network

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags


def _shared_plane_count(examples: dict[int, Example]) -> int | None:
    counts = {position: len(example.planes) for position, example in examples.items()}
    usual = mode(counts.values()) if counts else None
    _raise_if_any(
        {p: _plane_count_message(count, usual) for p, count in counts.items() if count != usual}
    )
    return usual


def _plane_count_message(count: int, expected: int | None) -> str:
    return f'{count} planes, but this network takes {expected}; architecture="slim" takes any'


@contextmanager
def _errors_at(positions: list[int], prefix: str = "") -> Iterator[None]:
    """Report failures among some of the samples by their ``positions`` in the whole of X."""
    try:
        yield
    except SampleError as error:
        failed = [positions[index] for index in error.positions]
        reasons = [prefix + reason for reason in error.reasons]
        raise SampleError(failed, reasons, error.sources) from None


def _raise_if_any(reasons: dict[int, str]) -> None:
    if reasons:
        raise SampleError(reasons.keys(), reasons.values())
