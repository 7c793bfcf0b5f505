"""``embryokit serve``"""

from argparse import Namespace
from pathlib import Path

from ..pipelines import load_model
from ..web import serve


def run(arguments: Namespace) -> None:
    address = {"host": arguments.host, "port": arguments.port}
    if arguments.model is None:
        serve(**address)
    else:
        serve(load_model(arguments.model), name=_name_of(Path(arguments.model)), **address)


def _name_of(path: Path) -> str:
    """Name a model after its file, and its run's folder too, since every run has a model.joblib."""
    path = path.absolute()
    return f"{path.parent.name}/{path.name}" if path.name == "model.joblib" else path.name
