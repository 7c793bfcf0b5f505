"""``embryokit train-segmenter``"""

from argparse import Namespace
from pathlib import Path

from .. import segmentation
from .._specimen import Specimen
from ..io import list_images, parse_regions, read_annotated
from ..report import check_run_folder, save_segmenter
from ._messages import say
from ._parser import NETWORKS


def run(arguments: Namespace) -> None:
    out, overwrite = arguments.out, arguments.overwrite
    images = list_images([*arguments.images, *arguments.held_out])
    check_run_folder(out, "train-segmenter", images, overwrite=overwrite)
    training, held_out = _read_specimens(arguments)

    given = {name: getattr(arguments, name) for name in ("encoder", "weights", "size", "epochs")}
    settings = {name: value for name, value in given.items() if value is not None}
    if settings.get("encoder") == "plain":
        settings["encoder"] = None
    network = getattr(segmentation, NETWORKS[arguments.network])
    segmenter = network(**settings, random_state=arguments.seed)
    say(f"Training on {len(training)} images. If it is stopped, the same command goes on.")
    segmenter.set_params(checkpoint=out, verbose=not arguments.quiet).fit(training)
    segmenter.set_params(checkpoint=None, verbose=False)
    scores = save_segmenter(segmenter, training, out, held_out=held_out, overwrite=overwrite)
    if scores is None:
        say("It was not scored. For that, give other patients' images as --held-out.")
    else:
        print(f"On {len(held_out)} held-out images:\n{scores.round(3).to_string()}")
    print(f"Wrote {out}. Use it with --segmenter, and look at {out / 'examples.png'}.")


def _read_specimens(arguments: Namespace) -> tuple[list[Specimen], list[Specimen]]:
    """Return the specimens to train on, and those that are held out."""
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
