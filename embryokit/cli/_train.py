"""``embryokit train``"""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from ..evaluation import train_grader
from ..report import save_training
from ._common import check_outputs, refuse_to_replace
from ._dataset import Dataset
from ._inputs import with_embryos
from ._messages import summarize
from ._parser import MODEL_FILE
from ._pipelines import make_named, with_segmenter

OUTPUTS = (MODEL_FILE, "predictions.csv", "metrics.json", "report.html")
_OWN_SEGMENTER = (
    "The segmenter was fitted beforehand, outside the folds. If it learned from these images, "
    "it outlines them better than it will new ones, and the figures may be too high."
)


def run(arguments: Namespace, notes: Sequence[str] = ()) -> None:
    out, file = arguments.out, arguments.segmenter
    dataset = Dataset(arguments)
    outputs = [out / name for name in OUTPUTS]
    check_outputs(outputs, dataset.files + ([file] if file else []))
    refuse_to_replace(outputs, arguments.overwrite)
    pipeline = make_named(arguments.pipeline, arguments.seed)
    pipeline = with_segmenter(pipeline, file, dataset.images)

    training = train_grader(pipeline, **dataset.for_validation())
    predictions = with_embryos(training.predictions, dataset.inputs, arguments.hour)
    notes = [*notes, *dataset.notes, *[_OWN_SEGMENTER] * bool(file)]
    refuse_to_replace(outputs, arguments.overwrite)  # another run may have finished meanwhile
    save_training(replace(training, predictions=predictions), dataset.images, out, notes=notes)
    summarize(training.predictions["status"], out)
    metrics = training.metrics
    for name, scores in {"": metrics, **metrics.get("parts", {})}.items():
        low, high = scores["intervals"]["accuracy"]
        print(
            f"{f'  {name}' if name else 'Out-of-fold accuracy'} {scores['accuracy']:.1%} "
            f"({low:.1%} to {high:.1%}; the commonest grade: {scores['majority_accuracy']:.1%})"
        )
    print(f"Open {out / 'report.html'}.")
