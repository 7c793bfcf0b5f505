"""``embryokit grade``"""

from argparse import Namespace

from sklearn.base import is_classifier

from ..pipelines import load_model, with_pixel_size
from ._inputs import find_table
from ._tables import tabulate


def run(arguments: Namespace) -> None:
    model = with_pixel_size(load_model(arguments.model), arguments.um_per_pixel)
    if not is_classifier(model):
        raise ValueError(f"{arguments.model} is no grader: it does not end in a classifier.")
    tabulate(model, find_table(arguments), arguments, arguments.model)
