"""The report's plots, as data URIs."""

import io
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import ConfusionMatrixDisplay, RocCurveDisplay

from ..._output.literal import literals
from ..._output.pages import data_uri
from ...evaluation import Scale
from ...plotting import ImportanceDisplay, ReliabilityDisplay

_MAX_LEGEND_ENTRIES = 10  # matplotlib's colours repeat after ten
_MAX_LABEL_LENGTH = 20
# More characters than this do not fit side by side under a confusion matrix.
_MAX_AXIS_CHARACTERS = 28
N_FEATURES_SHOWN = 10


def shortened_labels(classes: list[Any]) -> dict[str, Any]:
    """Return each class that the plots shorten, under its label there."""
    pairs = zip(literals(classes, _MAX_LABEL_LENGTH), classes, strict=True)
    return {short: label for short, label in pairs if len(str(label)) > _MAX_LABEL_LENGTH}


def confusion_plot(scores: dict[str, Any]) -> str:
    labels = literals(scores["classes"], _MAX_LABEL_LENGTH)
    longest = max(map(len, labels))
    inches = max(3.3, 0.6 + 0.4 * len(labels)) + 0.06 * longest
    ax = _new_axes(inches, inches)
    display = ConfusionMatrixDisplay(np.array(scores["confusion_matrix"]), display_labels=labels)
    rotation = 90 if longest * len(labels) > _MAX_AXIS_CHARACTERS else 0
    display.plot(ax=ax, cmap="Blues", colorbar=False, values_format="d", xticks_rotation=rotation)
    display.im_.set_interpolation("none")
    ax.set(xlabel="Predicted", ylabel="True")
    return _encode_plot(ax)


def roc_plot(scale: Scale, positive: int | None) -> str:
    ax = _new_axes(3.4, 3.4)
    ax.plot([0, 1], [0, 1], ":", color="grey")
    graded = scale.true >= 0
    present = np.unique(scale.true[graded])
    # Of two classes, one curve mirrors the other.
    shown = present if len(present) > 2 else present[1:]
    if positive is not None and len(present) == 2:
        shown = np.array([positive])
    labels = literals(scale.classes, _MAX_LABEL_LENGTH)
    curves = [
        RocCurveDisplay.from_predictions(
            scale.true[graded] == i, scale.probabilities[graded, i], ax=ax
        ).line_
        for i in shown
    ]
    legend = ax.legend(curves, [labels[i] for i in shown], loc="lower right", fontsize=9)
    legend.set(visible=len(shown) <= _MAX_LEGEND_ENTRIES, frame_on=False, in_layout=False)
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
    return _encode_plot(ax)


def reliability_plot(scale: Scale) -> str:
    ax, graded = _new_axes(3.4, 3.4), scale.true >= 0
    labels = range(len(scale.classes))
    ReliabilityDisplay.from_predictions(
        scale.true[graded], scale.given[graded], labels=labels, ax=ax
    )
    return _encode_plot(ax)


def value_plot(true: np.ndarray, predicted: np.ndarray) -> str:
    ax = _new_axes(3.4, 3.4)
    ax.scatter(predicted, true, 12)
    ax.axline((true.mean(), true.mean()), slope=1, linestyle=":", color="grey")
    ax.set(xlabel="Predicted", ylabel="True")
    return _encode_plot(ax)


def importance_plot(table: pd.DataFrame, is_continuous: bool) -> str:
    ax = _new_axes(5.2, 0.8 + 0.32 * min(len(table), N_FEATURES_SHOWN))
    ImportanceDisplay(table).plot(ax=ax)
    if is_continuous:
        ax.set(xlabel="Rise in absolute error")
    return _encode_plot(ax)


def new_figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def _new_axes(width: float, height: float) -> Any:
    return new_figure(width, height).add_subplot()


def _encode_plot(ax: Any) -> str:
    from matplotlib import rc_context

    buffer = io.BytesIO()
    # Text stays text, so that the browser draws scripts that matplotlib's font lacks.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        ax.figure.savefig(buffer, format="svg", metadata={"Date": None})
    return data_uri("image/svg+xml", buffer.getvalue())
