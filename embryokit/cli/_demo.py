"""``embryokit demo``"""

from argparse import Namespace

import pandas as pd

from ..datasets import make_blastocysts
from ..io import write_image, write_table
from . import _train
from ._common import refuse_to_replace
from ._messages import say
from ._parser import build_parser

_NOTE = "These embryos are simulated. The figures say nothing about accuracy on real ones."


def run(arguments: Namespace) -> None:
    folder = arguments.out / "simulated"
    outputs = [arguments.out / name for name in _train.OUTPUTS]
    refuse_to_replace([*outputs, folder], arguments.overwrite)
    say(_NOTE)
    specimens, grades = make_blastocysts(120, random_state=0)
    names = [f"embryo{i + 1}.png" for i in range(len(specimens))]
    for name, specimen in zip(names, specimens, strict=True):
        write_image(folder / name, specimen.image)
    write_table(folder / "labels.csv", pd.DataFrame({"image": names, "grade": grades}))

    sheet = [f"--labels={folder / 'labels.csv'}", "--target=grade", "--no-groups"]
    training = build_parser().parse_args(["train", *sheet, "--out=.", "--", str(folder)])
    _train.run(Namespace(**vars(training) | vars(arguments)), notes=[_NOTE])
