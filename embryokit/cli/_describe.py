"""``embryokit describe``"""

from argparse import Namespace

from ..batch import describing_model
from ._inputs import find_table
from ._tables import tabulate


def run(arguments: Namespace) -> None:
    tabulate(describing_model(arguments.um_per_pixel), find_table(arguments), arguments, None)
