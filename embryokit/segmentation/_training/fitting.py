"""From a segmenter's parameters and examples to its weights."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.model_selection import GroupShuffleSplit
from sklearn.utils import check_consistent_length

from ..._keras.augmentation import AUGMENTERS
from ..._keras.backend import import_keras, keras_lock
from ..._keras.layers import Layers
from ..._keras.losses import segmentation_loss
from ..._keras.optimizers import cosine_schedule, penalize_kernels, piecewise_schedule
from ..._keras.training import Scores, draw_seeds, train
from ..._specimen import RegionMap
from ..._typing import Images, Targets
from ...base import as_samples
from ...metrics import mean_iou
from ...regions import UNLABELLED
from .checkpoint import Checkpoint
from .examples import Example, as_batch, draw_batches, pixel_shares, read_examples
from .neighbours import cut_neighbours

_DROP_PERIOD = 5
_MAX_EPOCHS = 100
# If fewer masks than this share mark a neighbour at the border, the annotators left neighbours out.
_MIN_NEIGHBOUR_SHARE = 0.05
_NO_EFFECT_ON_WEIGHTS = ("checkpoint", "memory", "n_jobs", "verbose", "views")


def paper_class_weights(shares: Any, normalization: float = 45000) -> np.ndarray:
    """Return the class weights of Targosz et al. (2021), from each class's share of the pixels.

    They are ln(K / (f × f_max)), with f in percent, and 0 for an absent class.

    Examples
    --------
    >>> paper_class_weights([0.48, 0.2, 0.001, 0]).round(3)
    array([2.972, 3.847, 9.146, 0.   ])
    """
    percent = 100 * np.asarray(shares, float)
    weights = np.zeros(len(percent))
    weights[percent > 0] = np.log(normalization / (percent[percent > 0] * percent.max()))
    if weights.min() < 0:
        raise ValueError(f"normalization must be above {percent.max() ** 2:.0f} for these masks.")
    return weights


def fit_network(model: Any, X: Images, y: Targets, groups: Any, is_warm: bool) -> dict[str, Any]:
    """Train the ``KerasSegmenter`` ``model``, and return the attributes that it learns."""
    samples = as_samples(X)
    check_consistent_length(samples, groups)
    wanted = model.regions_ if is_warm else model.regions
    by_position, names = read_examples(samples, y, wanted, model)
    examples = [*by_position.values()]
    units = [*by_position] if groups is None else np.asarray(groups)[[*by_position]]

    random_state, checkpoint = model.random_state, None
    if model.checkpoint is not None:
        settings = {k: v for k, v in model.get_params().items() if k not in _NO_EFFECT_ON_WEIGHTS}
        start = model.weights_ if is_warm else None
        digest = joblib.hash((type(model).__name__, settings, examples, names, units, start))
        checkpoint = Checkpoint(Path(model.checkpoint, f"{digest}.npz"))
        checkpoint.path.parent.mkdir(parents=True, exist_ok=True)
        # A resumed run must hold out the same images.
        random_state = int(digest[:7], 16) if random_state is None else random_state
    split_seed, network_seed, batch_seed = draw_seeds(random_state, 3)
    training, held_out = _split(examples, units, model.validation_fraction, split_seed)

    shares = pixel_shares(training, len(names))
    loss = segmentation_loss(model.loss, _class_weights(model, shares, names))
    layers = Layers(network_seed)
    network = model._build(layers, len(names), "random" if is_warm else model.weights)
    if is_warm:
        layers.set_weights(model.weights_)
    else:
        # The last variable is the scores' bias. Learning how rare each region is would take long.
        [*layers.variables.values()][-1].assign(0.5 * np.log(shares + 1e-4))
    if model.l2:
        penalize_kernels(network, model.l2)
    steps = -(-len(training) // model.batch_size)
    epochs = model.epochs or min(-(-model._budget // (steps * model.batch_size)), _MAX_EPOCHS)
    augment, side = AUGMENTERS[model.augmentation], model._side
    history = train(
        network,
        lambda epoch: draw_batches(training, augment, side, model.batch_size, (batch_seed, epoch)),
        loss=loss,
        optimizer=_optimizer(model, epochs, steps),
        epochs=epochs,
        verbose=model.verbose,
        validate=(lambda: _validate(network, held_out, side, loss, names)) if held_out else None,
        patience=model.patience,
        resumed=checkpoint.load() if checkpoint else None,
        save=checkpoint.save if checkpoint else None,
    )
    if checkpoint:
        checkpoint.path.unlink(missing_ok=True)
    with_neighbours = [cut_neighbours(e.whole.mask > 0) is not None for e in examples]
    return {
        "regions_": names,
        "weights_": layers.get_weights(),
        "history_": (model.history_ if is_warm else []) + history,
        "encoder_width_": network.encoder_width,
        "drops_neighbours_": bool(np.mean(with_neighbours) < _MIN_NEIGHBOUR_SHARE),
    }


def _split(
    examples: list[Example], units: Any, fraction: float, seed: int
) -> tuple[list[Example], list[Example]]:
    if not fraction:
        return examples, []
    splitter = GroupShuffleSplit(1, test_size=fraction, random_state=seed)
    training, held_out = next(splitter.split(examples, groups=units))
    return [examples[i] for i in training], [examples[i] for i in held_out]


def _class_weights(model: Any, shares: np.ndarray, names: Sequence[str]) -> np.ndarray:
    if model.class_weight == "paper":
        return paper_class_weights(shares, model.normalization).astype(np.float32)
    given: Mapping[str, float] = model.class_weight or {}
    if unknown := set(given) - set(names):
        raise ValueError(f"class_weight names {sorted(unknown)}; the regions are {names}.")
    return np.array([given.get(name, 1) for name in names], np.float32)


def _optimizer(model: Any, epochs: int, steps: int) -> Any:
    optimizers = import_keras().optimizers
    if model.rate_drop is None:
        rate = cosine_schedule(model._rate, epochs * steps)
    else:
        rate = piecewise_schedule(model._rate, model.rate_drop, _DROP_PERIOD * steps)
    if model.optimizer == "sgd":
        return optimizers.SGD(rate, momentum=float(model.momentum))
    return optimizers.Adam(rate, beta_1=model.momentum)


def _validate(
    network: Any, examples: list[Example], side: int, loss: Any, names: Sequence[str]
) -> Scores:
    losses, truths, found = [], [], []
    for example in examples:
        image, mask = as_batch([example.close_up], AUGMENTERS[None], side, np.random.default_rng(0))
        with keras_lock():
            logits = network.predict_on_batch(image)
            losses.append(float(loss(mask, logits)))
        truths.append(RegionMap(mask[0].astype(int) % (len(names) + 1), (*names, UNLABELLED)))
        found.append(RegionMap(logits[0].argmax(axis=-1), names))
    return {"validation_loss": float(np.mean(losses)), "validation_iou": mean_iou(truths, found)}
