"""``embryokit features``"""

from argparse import Namespace

from ._common import PIPELINES, tabulate


def run(arguments: Namespace) -> None:
    pipeline = PIPELINES[arguments.pipeline]()
    tabulate(pipeline[: list(pipeline.named_steps).index("features") + 1], arguments)
