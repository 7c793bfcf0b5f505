"""``embryokit train-segmenter``"""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from .. import segmentation
from .._specimen import Specimen
from ..io import list_images, parse_regions, read_annotated, write_table
from ..metrics import segmentation_scores
from ..pipelines import save_model
from ..report import save_segmentations
from ._common import check_outputs, refuse_to_replace
from ._messages import say

_NETWORKS = {
    "unet": segmentation.KerasUNetSegmenter,
    "deeplab": segmentation.KerasDeepLabSegmenter,
    "fcn": segmentation.KerasFCNSegmenter,
    "segnet": segmentation.KerasSegNetSegmenter,
}
_OUTPUTS = ("model.joblib", "history.csv", "examples.png", "scores.csv")


def run(arguments: Namespace) -> None:
    out = arguments.out
    model_file, history, examples, scores_file = outputs = [out / name for name in _OUTPUTS]
    refuse_to_replace(outputs, arguments.overwrite)
    training, held_out = _read_specimens(arguments)
    check_outputs(outputs, [Path(str(specimen.source)) for specimen in training + held_out])

    given = {name: getattr(arguments, name) for name in ("encoder", "weights", "size", "epochs")}
    settings = {name: value for name, value in given.items() if value is not None}
    if settings.get("encoder") == "plain":
        settings["encoder"] = None
    segmenter = _NETWORKS[arguments.network](**settings, random_state=arguments.seed)
    say(f"Training on {len(training)} images. If it is stopped, the same command goes on.")
    segmenter.set_params(checkpoint=out, verbose=not arguments.quiet).fit(training)
    save_model(segmenter.set_params(checkpoint=None, verbose=False), model_file)
    write_table(history, pd.DataFrame(segmenter.history_).rename_axis("epoch").reset_index())

    found = list(segmenter.transform(held_out or training[:6]))
    save_segmentations(found[:6], examples)
    if held_out:
        scores = segmentation_scores([s.annotation for s in found], [s.labels for s in found])
        write_table(scores_file, scores.by_region.rename_axis("region").reset_index())
        print(f"On {len(held_out)} held-out images:\n{scores.by_region.round(3).to_string()}")
    else:
        scores_file.unlink(missing_ok=True)
        say("It was not scored. For that, give other patients' images as --held-out.")
    print(f"Wrote {model_file}. Use it with --segmenter, and look at {examples}.")


def _read_specimens(arguments: Namespace) -> tuple[list[Specimen], list[Specimen]]:
    """Those to train on, and those that are held out."""
    images = [*arguments.images, *arguments.held_out]
    annotated = read_annotated(images, arguments.masks, parse_regions(arguments.regions))
    for files, fault in (
        (annotated.images_without_mask, "no mask"),
        (annotated.masks_without_image, "no image"),
    ):
        for file in files:
            say(f"{file}: {fault}")
    say(f"Regions: {', '.join(annotated.names)}.")
    apart = {file.resolve() for file in list_images(arguments.held_out)}
    by_file = {Path(str(specimen.source)).resolve(): specimen for specimen in annotated.specimens}
    held_out = [specimen for file, specimen in by_file.items() if file in apart]
    if arguments.held_out and not held_out:
        raise ValueError("No image of --held-out has a mask. Put their masks with the others.")
    if len(held_out) == len(by_file):
        raise ValueError("--held-out names every image that has a mask, so none is left to train.")
    return [specimen for file, specimen in by_file.items() if file not in apart], held_out
