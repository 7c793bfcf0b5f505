"""``embryokit grade``"""

from argparse import Namespace
from pathlib import Path

from sklearn.base import is_classifier

from ..pipelines import load_model
from ._common import tabulate
from ._inputs import find_inputs


def run(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    if not is_classifier(model):
        raise ValueError(f"{arguments.model} is no grader: it does not end in a classifier.")
    tabulate(model, find_inputs(arguments), arguments, [Path(arguments.model)])
