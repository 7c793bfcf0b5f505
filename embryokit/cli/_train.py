"""``embryokit train``"""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ..batch import OK
from ..evaluation import train_grader
from ..io import match_labels
from ..report import save_training
from ._common import PIPELINES, check_outputs, find_images, say, summarize

_OUTPUTS = ("model.joblib", "predictions.csv", "metrics.json", "report.html")


def run(arguments: Namespace, notes: Sequence[str] = ()) -> None:
    out = arguments.out
    images = find_images(arguments.images)
    labels = match_labels(
        images, arguments.labels, arguments.target, id=arguments.id, group=arguments.group
    )
    refuse_to_replace_model(out, arguments.overwrite)
    check_outputs([out / name for name in _OUTPUTS], [*images, arguments.labels])
    for row, name in labels.orphans.items():
        say(f"Row {row} of the sheet: no image for {name!r}")
    for image, status in zip(images, labels.table["status"], strict=True):
        if status != OK:
            say(f"{image}: {status}")
    if labels.orphans:
        rows = ", ".join(map(str, labels.orphans))
        notes = [*notes, f"These rows of the label sheet have no image: {rows}."]

    training = train_grader(
        PIPELINES[arguments.pipeline](random_state=arguments.seed),
        images,
        labels.table["grade"],
        groups=None if arguments.group is None else labels.table["group"],
        status=labels.table["status"],
        random_state=arguments.seed,
        n_jobs=arguments.jobs,
        verbose=not arguments.quiet,
    )
    save_training(training, images, out, notes=notes)
    summarize(training.predictions["status"], out)
    metrics = training.metrics
    print(
        f"Out-of-fold accuracy {metrics['accuracy']:.1%} (always the commonest grade: "
        f"{metrics['majority_accuracy']:.1%}). Open {out / 'report.html'}."
    )


def refuse_to_replace_model(out: Path, overwrite: bool) -> None:
    if (out / "model.joblib").exists() and not overwrite:
        raise ValueError(f"{out} already holds a model. Choose another --out, or use --overwrite.")
