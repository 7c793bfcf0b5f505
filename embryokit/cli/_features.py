"""``embryokit features``"""

from argparse import Namespace

from ..pipelines import make_named_pipeline, steps_up_to, with_segmenter
from ._inputs import find_table
from ._tables import tabulate


def run(arguments: Namespace) -> None:
    samples, file = find_table(arguments), arguments.segmenter
    pipeline = with_segmenter(make_named_pipeline(arguments.pipeline), file, samples["image"])
    tabulate(steps_up_to(pipeline, "features"), samples, arguments, file)
