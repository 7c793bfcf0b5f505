"""Shaping results as JSON and CSV."""

import csv
import io
from collections.abc import Sequence
from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from .._output.pages import table_rows
from .._output.writing import encode_table
from ..batch import with_columns
from ..grades import GARDNER_PARTS
from ..io import place_columns
from ..report import ranking_score
from ._model import Explained


class Row(BaseModel):
    """One embryo, in the columns that `embryokit grade` writes.

    Beside these there is a probability `p_<class>` for each class, or `p_<part>_<value>` for
    Gardner grades. If names show a stack, there are `embryo`, and `time` and `unit` if known.
    A regressor gives `value` in place of `grade`, and without a model the columns are those of
    `embryokit describe`.
    """

    model_config = ConfigDict(extra="allow")

    file: str = Field(description="The file's name; of a stack, that of its first plane.")
    status: str = Field(description="`ok`, or the reason that grade and probabilities are null.")
    grade: int | float | bool | str | None


class Grades(BaseModel):
    rows: list[Row] = Field(description="In the order in which the files were sent.")
    passed_over: list[str] = Field(description="Files that are hidden, or are no images.")


class Refusal(BaseModel):
    detail: str


def api_answer(rows: Sequence[dict], samples: pd.DataFrame) -> dict[str, Any]:
    """Add to each row the embryo and the time that its files' names or axes show."""
    places = table_rows(place_columns(samples))
    return {"rows": [row | place for row, place in zip(rows, places, strict=True)]}


def page_answer(
    results: list[Explained], samples: pd.DataFrame, given: dict[str, str], model: dict[str, Any]
) -> dict[str, Any]:
    explanations, order = [one for one, _ in results], model["ranked_by"]
    rows = api_answer([one.row for one in explanations], samples)["rows"]
    n_planes = [
        one.n_planes or len(files)
        for one, files in zip(explanations, samples["files"], strict=True)
    ]
    more = pd.DataFrame(given | {"n_planes": n_planes, "model": model["name"]})
    cells = _csv_cells(rows, more)
    measured = next((one.measurements for one in explanations if one.measurements), [])
    # Mappings go as pairs, since JavaScript sorts the keys of an object if they are numbers.
    embryos = [
        {
            "row": rows[i],
            "cells": cells[i],
            "files": samples["files"].iloc[i],
            "n_planes": n_planes[i],
            "grade": str(one.row.get("grade")),
            "meaning": one.meaning,
            "chosen": one.chosen,
            "toss_ups": one.toss_ups,
            "influences": [influence._asdict() for influence in one.influences],
            "score": ranking_score(one, order),
            "probabilities": {k: _sort_by_grade(k, v, order) for k, v in one.probabilities.items()},
            "votes": {
                k: [_sort_by_grade(k, v, order) for v in votes] for k, votes in one.votes.items()
            },
            "steps": steps,
            "values": [m.value for m in one.measurements],
        }
        for i, (one, steps) in enumerate(results)
    ]
    measures = [(m.name, m.meaning, m.low, m.high) for m in measured]
    return {"model": model, "embryos": embryos, "measures": measures}


def _sort_by_grade(
    part: str, probabilities: dict[str, float], order: list[Any]
) -> list[tuple[str, float]]:
    if part in GARDNER_PARTS:
        return list(probabilities.items())
    places = {str(label): place for place, label in enumerate(order)}
    return sorted(probabilities.items(), key=lambda pair: places.get(pair[0], len(places)))


def _csv_cells(rows: list[dict], more: pd.DataFrame) -> list[list[tuple[str, str]]]:
    """Return each row's columns and cells as ``embryokit grade`` writes them."""
    if not rows:
        return []
    # Nullable columns, so that grade 1 beside an empty cell does not become 1.0.
    table = pd.DataFrame({name: pd.array([row[name] for row in rows]) for name in rows[0]})
    text = encode_table(with_columns(table, more)).decode()
    header, *lines = csv.reader(io.StringIO(text, newline=""))
    return [list(zip(header, line, strict=True)) for line in lines]
