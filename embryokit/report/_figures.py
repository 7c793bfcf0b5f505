"""The report's plots and overlays, as data URIs."""

import base64
import io
from typing import Any

import cv2
import numpy as np
import pandas as pd
from sklearn.metrics import ConfusionMatrixDisplay, roc_curve

from .._specimen import Specimen
from ..plotting import draw_overlay


def confusion_plot(metrics: dict[str, Any]) -> str:
    ax = _new_axes()
    labels = list(map(_literal, metrics["classes"]))
    display = ConfusionMatrixDisplay(np.array(metrics["confusion_matrix"]), display_labels=labels)
    display.plot(ax=ax, cmap="Blues", colorbar=False)
    ax.set(xlabel="Predicted grade", ylabel="True grade")
    return _encode_plot(ax)


def roc_plot(predictions: pd.DataFrame, metrics: dict[str, Any]) -> str:
    ax = _new_axes()
    ax.plot([0, 1], [0, 1], ":", color="grey")
    for label in metrics["classes"]:
        is_label = (predictions["true_grade"] == label).to_numpy(bool)
        false, true, _ = roc_curve(is_label, predictions[f"p_{label}"])
        ax.plot(false, true, label=f"Grade {_literal(label)}, AUC {metrics['auc'][str(label)]:.2f}")
    ax.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")
    ax.legend(loc="lower right", frameon=False)
    return _encode_plot(ax)


def overlay_picture(specimen: Specimen) -> str:
    assert specimen.labels is not None
    _, data = cv2.imencode(".jpg", draw_overlay(specimen.image, specimen.labels)[..., ::-1])
    return _data_uri("image/jpeg", data.tobytes())


def _new_axes() -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(4.4, 4.2), layout="constrained").add_subplot()


def _literal(label: object) -> str:
    """Text that matplotlib does not take for mathematics."""
    return str(label).replace("$", r"\$")


def _encode_plot(ax: Any) -> str:
    buffer = io.BytesIO()
    ax.figure.savefig(buffer, format="png", dpi=160)
    return _data_uri("image/png", buffer.getvalue())


def _data_uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
