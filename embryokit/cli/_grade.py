"""``embryokit grade``"""

from argparse import Namespace

from sklearn.base import is_classifier

from ..pipelines import load_model
from ._inputs import find_table
from ._tables import tabulate


def run(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    if not is_classifier(model):
        raise ValueError(f"{arguments.model} is no grader: it does not end in a classifier.")
    tabulate(model, find_table(arguments), arguments, arguments.model)
