"""``embryokit features``"""

from argparse import Namespace

from ._common import tabulate
from ._inputs import find_inputs
from ._pipelines import make_named, up_to, with_segmenter


def run(arguments: Namespace) -> None:
    inputs, file = find_inputs(arguments), arguments.segmenter
    pipeline = with_segmenter(make_named(arguments.pipeline), file, [i.sample for i in inputs])
    tabulate(up_to(pipeline, "features"), inputs, arguments, [file] if file else [])
