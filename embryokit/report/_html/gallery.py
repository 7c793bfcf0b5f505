"""The worst errors as pictures."""

from typing import Any

from sklearn.pipeline import Pipeline

from ..._imaging.resize import resize
from ..._specimen import Specimen
from ..._steps import steps_of
from ...base import load_sample
from ...batch import OK
from ...batch._run import run_chunk
from ...evaluation import Training, worst_errors
from ...plotting import region_colours
from ...preprocessing import EmbryoCropper
from .figures import picture

_N_SHOWN = 9
_SIDE = 280


def error_gallery(training: Training, samples: list[Any]) -> dict[str, Any]:
    """Each image plain and with the regions that the final model finds, and their legend."""
    errors = worst_errors(training)
    shown = []
    colours: dict[str, tuple[int, int, int]] = {}
    for position, error in errors[:_N_SHOWN].to_dict("index").items():
        specimen = _as_seen(training.model, samples[position])
        pictures = [picture(specimen, with_regions=False)]
        if specimen.labels is not None:
            pictures.append(picture(specimen, with_regions=True))
            colours |= region_colours(specimen.labels)
        shown.append(error | {"position": position, "pictures": pictures})
    return {"count": len(errors), "shown": shown, "colours": colours}


def _as_seen(model: Pipeline, sample: Any) -> Specimen:
    steps = steps_of(model)
    # Not by class, since a frozen segmenter is of another.
    segmenters = [i for i, step in enumerate(steps) if hasattr(step, "_segment")]
    if segmenters:
        ((status, crop),) = run_chunk(
            [*steps[: segmenters[-1] + 1], EmbryoCropper(_SIDE)], [sample]
        )
        if status == OK:
            return crop
    specimen = load_sample(sample)
    image = specimen.image[len(specimen.image) // 2] if specimen.image.ndim > 2 else specimen.image
    height, width = (max(1, side * _SIDE // max(image.shape)) for side in image.shape)
    return Specimen(resize(image.astype("float32"), height, width))
