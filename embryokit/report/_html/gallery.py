"""The worst errors as pictures."""

from typing import Any

from sklearn.pipeline import Pipeline

from ..._imaging.contrast import stretch
from ..._imaging.resize import resize
from ..._output.pages import jpeg_uri
from ..._specimen import Specimen
from ...base import Segmenter, load_sample
from ...batch import OK, run_chunk
from ...covariates import image_steps
from ...evaluation import Training, worst_errors
from ...plotting import draw_overlay, region_colours
from ...preprocessing import EmbryoCropper
from .._explaining.steps import CLIPPED_SHARE

_N_SHOWN = 9
_SIDE = 488  # half the page's width


def error_gallery(training: Training, samples: list[Any]) -> dict[str, Any]:
    """Draw the worst errors, plain and with the regions that the final model finds."""
    errors = worst_errors(training)
    shown = []
    colours: dict[str, tuple[int, int, int]] = {}
    for position, error in errors[:_N_SHOWN].to_dict("index").items():
        specimen = _close_up(training.model, samples[position])
        pictures = [jpeg_uri(stretch(specimen.image, CLIPPED_SHARE))]
        if specimen.labels is not None:
            pictures.append(jpeg_uri(draw_overlay(specimen.image, specimen.labels)))
            drawn = region_colours(specimen.labels).items()
            colours |= {name: rgb for name, rgb in drawn if specimen.region(name).any()}
        shown.append(
            error
            | {"position": position, "pictures": pictures, "votes": _votes(training, position)}
        )
    return {"count": len(errors), "shown": shown, "colours": colours}


def _votes(training: Training, position: int) -> dict[Any, Any]:
    votes = training.study.votes
    return {} if votes is None else votes.loc[position].dropna().convert_dtypes().to_dict()


def _close_up(model: Pipeline, sample: Any) -> Specimen:
    """Return the embryo with the model's regions, or else the whole image, shrunk."""
    steps = image_steps(model)
    segmenters = [i for i, step in enumerate(steps) if isinstance(step, Segmenter)]
    if segmenters:
        stages = [*steps[: segmenters[-1] + 1], EmbryoCropper(_SIDE, margin=0.2)]
        ((status, crop),) = run_chunk(stages, [sample])
        if status == OK:
            return crop
    specimen = load_sample(sample)
    image = specimen.image[len(specimen.image) // 2] if specimen.image.ndim > 2 else specimen.image
    height, width = (max(1, side * _SIDE // max(image.shape)) for side in image.shape)
    return Specimen(resize(image.astype("float32"), height, width))
