"""``embryokit serve``"""

from argparse import Namespace
from pathlib import Path

from ..pipelines import load_model
from ..web import serve


def run(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    serve(model, name=Path(arguments.model).name, host=arguments.host, port=arguments.port)
