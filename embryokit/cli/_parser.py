"""The commands and their options."""

import argparse
from pathlib import Path

from .._version import __version__


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="embryokit", description="IVF image analysis. For research, not clinical decisions."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(
        name: str, summary: str, out: str, takes_images: bool = True
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        if takes_images:
            command.add_argument(
                "images", nargs="+", type=Path, metavar="IMAGES", help="files or folders"
            )
        command.add_argument("--out", required=True, type=Path, metavar=out, help="where to write")
        command.add_argument(
            "--jobs", type=int, default=-1, metavar="N", help="cores to use (default: all)"
        )
        command.add_argument("--quiet", action="store_true", help="show no progress bars")
        return command

    demo = add("demo", "train and validate on simulated blastocysts", "DIR", takes_images=False)

    train = add("train", "train and validate a grader, and write its report", "DIR")
    train.add_argument("--labels", required=True, type=Path, metavar="SHEET", help="CSV or xlsx")
    train.add_argument("--target", required=True, metavar="COL", help="the column of grades")
    train.add_argument(
        "--id", metavar="COL", help="the column of file names (default: the one that matches)"
    )
    grouping = train.add_mutually_exclusive_group(required=True)
    grouping.add_argument(
        "--group", metavar="COL", help="the column of patients, each of whom stays in one fold"
    )
    grouping.add_argument(
        "--no-groups", action="store_true", help="state that the images are independent"
    )
    train.add_argument(
        "--pipeline",
        choices=("default", "bovine"),
        default="default",
        help="bovine is the system of Rocha et al. (2017)",
    )
    train.add_argument("--seed", type=int, default=0, help="for folds and training (default: 0)")

    grade = add("grade", "grade images with a trained model", "FILE.csv")
    grade.add_argument(
        "--model", required=True, metavar="FILE", help="a model.joblib from a source you trust"
    )

    add("segment", "write a mask and an overlay for each image", "DIR")

    features = add("features", "measure each image", "FILE.csv")
    features.add_argument(
        "--pipeline",
        choices=("default", "bovine"),
        default="default",
        help="whose measurements: bovine gives the 36 variables of Rocha et al. (2017)",
    )

    for command in (demo, train):
        command.add_argument("--overwrite", action="store_true", help="replace a model in DIR")
    for command in (grade, features):
        command.add_argument(
            "--overwrite", action="store_true", help="replace FILE even if it is no earlier result"
        )
    return parser
