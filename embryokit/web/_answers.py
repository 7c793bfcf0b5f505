"""Shaping results as JSON and CSV."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd
from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from .._output.pages import table_rows
from .._output.writing import encode_table
from ..grades import GARDNER_PARTS
from ..io import place_columns
from ..report import Explanation, rank_embryos

_ROWS = TypeAdapter(list[dict[str, int | float | bool | str | None]])


class Row(BaseModel):
    """One embryo, in the columns that `embryokit grade` writes.

    Beside these there is a probability `p_<class>` for each class, or `p_<part>_<value>` for
    Gardner grades. If names show a stack, there are `embryo`, and `time` and `unit` if known.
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
    results: list[tuple[Explanation, list]], samples: pd.DataFrame, order: list[Any]
) -> dict[str, Any]:
    explanations = [one for one, _ in results]
    rows = api_answer([one.row for one in explanations], samples)["rows"]
    ranks = rank_embryos(explanations, order)
    measured = next((one.measurements for one in explanations if one.measurements), [])
    embryos = [
        {
            "row": row,
            "grade": str(row["grade"]),
            "n_files": len(files),
            "rank": rank,
            # As pairs, since JavaScript sorts the keys of an object if they are numbers.
            "probabilities": {k: _sort_by_grade(k, v, order) for k, v in one.probabilities.items()},
            "votes": {
                k: [_sort_by_grade(k, v, order) for v in votes] for k, votes in one.votes.items()
            },
            "steps": steps,
            "values": [m.value for m in one.measurements],
        }
        for (one, steps), row, files, rank in zip(
            results, rows, samples["files"], ranks, strict=True
        )
    ]
    measures = [(m.name, m.meaning, m.low, m.high) for m in measured]
    # The rows again as text, to come back for a CSV file: JavaScript would turn 1.0 into 1.
    return {"embryos": embryos, "measures": measures, "table": json.dumps(rows)}


def _sort_by_grade(
    part: str, probabilities: dict[str, float], order: list[Any]
) -> list[tuple[str, float]]:
    if part in GARDNER_PARTS:
        return list(probabilities.items())
    places = {str(label): place for place, label in enumerate(order)}
    return sorted(probabilities.items(), key=lambda pair: places.get(pair[0], len(places)))


def encode_csv(table: bytes) -> bytes:
    """Turn the ``table`` of a page's answer into the file that ``embryokit grade`` writes."""
    try:
        rows = _ROWS.validate_json(table)
        # Nullable columns, so that grade 1 beside an empty cell does not become 1.0.
        columns = {name: pd.array([row[name] for row in rows]) for name in rows[0]}
    except (ValueError, LookupError):
        raise HTTPException(400, "This is no table of grades.") from None
    return encode_table(pd.DataFrame(columns))
