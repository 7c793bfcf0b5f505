"""``embryokit train``"""

from argparse import Namespace
from collections.abc import Sequence

from ..evaluation import train_grader
from ..grades import best_first, check_best
from ..pipelines import make_named_pipeline, model_file, with_segmenter
from ..report import check_run_folder, save_training
from ._dataset import Dataset
from ._messages import say, summarize

_OWN_SEGMENTER = (
    "The segmenter was fitted beforehand, outside the folds. If it learned from these images, "
    "it outlines them better than it will new ones, and the figures may be too high."
)


def run(arguments: Namespace, notes: Sequence[str] = ()) -> None:
    out, file, overwrite = arguments.out, arguments.segmenter, arguments.overwrite
    dataset = Dataset(arguments)
    best = check_best(dataset.grades, arguments.best)
    inputs, notes = dataset.files, [*notes, *dataset.notes]
    if file:
        inputs.append(model_file(file))
        notes.append(_OWN_SEGMENTER)
    check_run_folder(out, "train", inputs, overwrite=overwrite)
    pipeline = make_named_pipeline(
        arguments.pipeline, um_per_pixel=arguments.um_per_pixel, random_state=arguments.seed
    )
    pipeline = with_segmenter(pipeline, file, dataset.X)

    training = train_grader(pipeline, best=best, **dataset.for_validation([pipeline]))
    save_training(training, dataset.X, out, notes=notes, overwrite=overwrite)
    summarize(training.predictions["status"], out)
    if order := best_first(training.model):
        say(f"From best to worst: {', '.join(map(str, order))}.")
    else:
        say("No grade is called best; --best GRADE states which is.")
    metrics = training.metrics
    for name, scores in {"": metrics, **metrics.get("parts", {})}.items():
        low, high = scores["intervals"]["accuracy"]
        print(
            f"{f'  {name}' if name else 'Out-of-fold accuracy'} {scores['accuracy']:.1%} "
            f"({low:.1%} to {high:.1%}; the commonest grade: {scores['majority_accuracy']:.1%})"
        )
    print(f"Open {out / 'report.html'}.")
