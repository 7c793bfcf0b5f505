"""The figures of a run, as the terminal shows them."""

from collections.abc import Sequence
from typing import Any

from ..evaluation import Training
from ..grades import best_first, ranking_order
from ..report import save_training
from ._dataset import Dataset
from ._messages import say, summarize

_TITLES = {"auc": "AUC", "r2": "R2", "mae": "mean absolute error", "part_accuracy": "parts right"}
_FORMATS = {"auc": ".2f", "r2": ".2f", "mae": ".3g"}
_N_SHIFTS_SHOWN = 3


def finish(training: Training, dataset: Dataset, notes: Sequence[str]) -> None:
    """Write a run's files, and print its main figures."""
    out, metrics = dataset.arguments.out, training.metrics
    save_training(training, dataset.X, out, notes=notes, overwrite=dataset.arguments.overwrite)
    summarize(training.predictions["status"], out)
    if metrics["task"] == "classification":
        if order := best_first(training.model):
            say(f"From best to worst: {', '.join(map(str, order))}.")
        else:
            say("No grade is called best; --best GRADE states which is.")
            if ranking_order(training.model):
                say(f"Embryos rank by the probability of {metrics['positive']}.")
    else:
        say(f"The {ranking_order(training.model)[0]} value ranks first; --best states the end.")
    if training.kind != "train":
        say("If the model was trained on these images or patients, the figures are too high.")
    print(*_score_lines(metrics, training.kind), *_other_lines(metrics), sep="\n")
    print(f"Open {out / 'report.html'}.")


def _score_lines(metrics: dict[str, Any], kind: str) -> list[str]:
    start = "On these images:" if kind == "evaluate" else "Out-of-fold"
    if metrics["task"] == "regression":
        baseline = "always answering the mean"
        lines = [f"{start} {_score(metrics, 'r2')}, {_score(metrics, 'mae')}"]
    else:
        baseline, lines = "always answering the commonest grade", []
        for name, scores in {"": metrics, **metrics.get("parts", {})}.items():
            if scores["accuracy"] is not None:
                text = _score(scores, "accuracy").removesuffix(")")
                text = text.replace("accuracy", f"  {name}") if name else f"{start} {text}"
                lines.append(f"{text}; the commonest grade: {scores['majority_accuracy']:.1%})")
    if "precision" in metrics:
        figures = ", ".join(_score(metrics, key) for key in ("auc", "precision", "recall"))
        lines.append(f"For the positive class, {metrics['positive']}: {figures}")
    if not metrics["beats_baseline"]:
        lines.append(
            f"The model does not beat its baseline: it is not shown to do better than {baseline}."
        )
    return lines


def _other_lines(metrics: dict[str, Any]) -> list[str]:
    kinds = {"r2": "r2", "precision": "auc", "parts": "part_accuracy", "accuracy": "accuracy"}
    key = next(key for sign, key in kinds.items() if sign in metrics)
    lines = [
        f"  {name}: {_score(scores, key)}, {scores['n_abstentions']} without an answer"
        for name, scores in metrics["alternatives"].items()
    ]
    if lines:
        lines.insert(0, "Side by side:")
    if ranking := metrics["ranking"]:
        lines.append(
            f"In {ranking['n_groups']} groups whose embryos differ: "
            f"{_score(ranking, 'best_first')}; by chance {ranking['chance']:.1%}"
        )
    if unseen := metrics["unseen_grades"]:
        listed = ", ".join(f"{grade} ({n})" for grade, n in unseen.items())
        lines.append(f"Grades that the stored model never saw: {listed}")
    if shifts := metrics["shifts"][:_N_SHIFTS_SHOWN]:
        listed = ", ".join(f"{one['feature']} {one['shift']:+.1f}" for one in shifts)
        lines.append(f"Largest shifts, in standard deviations of training: {listed}")
    return lines


def _score(scores: dict[str, Any], key: str) -> str:
    """Return a score's name and value, with its interval."""
    value, low, high = (
        "undefined" if number is None else format(number, _FORMATS.get(key, ".1%"))
        for number in (scores[key], *scores["intervals"][key])
    )
    return f"{_TITLES.get(key, key.replace('_', ' '))} {value} ({low} to {high})"
