"""``embryokit train``"""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..base import source_of
from ..batch import OK
from ..evaluation import train_grader
from ..report import save_training
from ._common import PIPELINES, check_outputs
from ._inputs import files_of, find_inputs, with_embryos
from ._labels import fold_groups, label_inputs
from ._messages import say, summarize

_OUTPUTS = ("model.joblib", "predictions.csv", "metrics.json", "report.html")
_EMBRYOS_AS_GROUPS = (
    "The images of each embryo are kept in one fold. No patients were given: "
    "if several embryos come from one patient, the figures are too high."
)


def run(arguments: Namespace, notes: Sequence[str] = ()) -> None:
    out = arguments.out
    inputs = find_inputs(arguments)
    images = [found.sample for found in inputs]
    labels = label_inputs(inputs, arguments)
    groups = fold_groups(inputs, None if arguments.group is None else labels.table["group"])
    refuse_to_replace_model(out, arguments.overwrite)
    check_outputs([out / name for name in _OUTPUTS], [*files_of(inputs), arguments.labels])
    for row, name in labels.orphans.items():
        say(f"Row {row} of the sheet: no image for {name!r}")
    for image, status in zip(images, labels.table["status"], strict=True):
        if status != OK:
            say(f"{source_of(image)}: {status}")
    if labels.orphans:
        rows = ", ".join(map(str, labels.orphans))
        notes = [*notes, f"These rows of the label sheet have no image: {rows}."]
    if groups is not None and arguments.group is None:
        notes = [*notes, _EMBRYOS_AS_GROUPS]
        say(_EMBRYOS_AS_GROUPS)

    training = train_grader(
        PIPELINES[arguments.pipeline](random_state=arguments.seed),
        images,
        labels.table["grade"],
        groups=groups,
        status=labels.table["status"],
        random_state=arguments.seed,
        n_jobs=arguments.jobs,
        verbose=not arguments.quiet,
    )
    predictions = with_embryos(training.predictions, inputs, arguments.hour)
    save_training(replace(training, predictions=predictions), images, out, notes=notes)
    summarize(training.predictions["status"], out)
    metrics = training.metrics
    print(
        f"Out-of-fold accuracy {metrics['accuracy']:.1%} (always the commonest grade: "
        f"{metrics['majority_accuracy']:.1%}). Open {out / 'report.html'}."
    )


def refuse_to_replace_model(out: Path, overwrite: bool) -> None:
    if (out / "model.joblib").exists() and not overwrite:
        raise ValueError(f"{out} already holds a model. Choose another --out, or use --overwrite.")
