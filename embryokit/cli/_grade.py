"""``embryokit grade``"""

from argparse import Namespace
from typing import Any

import pandas as pd
from sklearn.base import is_classifier, is_regressor

from .._output.publishing import check_not_inputs
from ..base import source_of
from ..batch import OK
from ..covariates import covariates_of
from ..grades import ranking_order, tidy
from ..io import Stack, match_columns, read_labels
from ..pipelines import load_model, with_pixel_size
from ._inputs import find_table
from ._messages import say
from ._tables import tabulate


def run(arguments: Namespace) -> None:
    model = load_grader(arguments)
    covariates = [one["name"] for one in covariates_of(model)]
    if arguments.sheet is None:
        if covariates:
            raise ValueError(f"The model needs {', '.join(covariates)}: give --sheet with these.")
        if arguments.group or arguments.id:
            raise ValueError("--group and --id name columns of a --sheet.")
        tabulate(model, find_table(arguments, model=model), arguments, arguments.model)
        return

    check_not_inputs([arguments.out], [arguments.sheet])
    group = arguments.group or _find_patients(model, arguments, covariates)
    samples = find_table(arguments, model=model)
    cells, statuses, groups = match_columns(
        samples, arguments.sheet, covariates, id=arguments.id, group=group
    )
    if groups is not None and (n_unknown := groups.isna().sum()):
        say(f"{n_unknown} of {len(groups)} images have no {group} in the sheet, and get no rank.")
    if covariates:
        samples["image"] = pd.Series(map(_refuse, samples["image"], statuses), dtype=object)
    tabulate(model, samples, arguments, arguments.model, cells, groups)


def load_grader(arguments: Namespace) -> Any:
    model = with_pixel_size(load_model(arguments.model), arguments.um_per_pixel)
    if not (is_classifier(model) or is_regressor(model)):
        raise ValueError(f"{arguments.model} is no grader: it does not end in a classifier.")
    return model


def _find_patients(model: Any, arguments: Namespace, covariates: list[str]) -> str | None:
    """Return the sheet's column that training had for its groups, or that is called patient."""
    columns = {tidy(name): name for name in read_labels(arguments.sheet, covariates)}
    names = getattr(model, "embryokit_card", {}).get("group"), "patient"
    group = next((columns[tidy(name)] for name in names if tidy(name) in columns), None)
    if group is None and not covariates:
        raise ValueError("The model needs no covariates. To rank, name the patients with --group.")
    return group if ranking_order(model) or not covariates else None


def _refuse(sample: Any, status: str) -> Any:
    return sample if status == OK else Stack.refused(status, source_of(sample) or "")
