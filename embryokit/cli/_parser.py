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
            inputs = "STACKS" if name == "fuse" else "IMAGES"
            command.add_argument(
                "images", nargs="+", type=Path, metavar=inputs, help="files or folders"
            )
            _add_stack_options(command, may_decline=name != "fuse")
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
        "--id",
        metavar="COL",
        help="the column of file or embryo names (default: the one that matches)",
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

    fuse = add("fuse", "fuse each focal stack of an export into one image", "DIR")
    fuse.add_argument(
        "--fuser",
        default="laplacian",
        metavar="NAME_OR_FILE",
        help="laplacian (the default), ecc, best-focus, unet-fuser, or a file that you trust",
    )
    fuse.add_argument(
        "--format",
        choices=("tif", "png"),
        default="tif",
        help="tif (the default) is quicker to write; png is half the size",
    )
    fuse.add_argument(
        "--overwrite", action="store_true", help="replace results that were made from other files"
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


def _add_stack_options(command: argparse.ArgumentParser, may_decline: bool) -> None:
    add = command.add_argument_group("stacks and time-lapse exports").add_argument
    add(
        "--pattern",
        help="how files are named, if the layout is not recognised: '{embryo}_{plane}_{grade}.jpg'"
        "; {hours} and {run} are times",
    )
    add("--hour", type=float, metavar="H", help="use only each embryo's frame nearest to this hour")
    add(
        "--minutes-per-run",
        type=float,
        metavar="M",
        help="for --hour, where frames are numbered and not timed",
    )
    add(
        "--first-run-hour",
        type=float,
        metavar="H",
        help="the hour of run 1, or of a video's first frame (default: 0)",
    )
    add("--allow-incomplete", action="store_true", help="use stacks that lack planes")
    if may_decline:
        add("--no-stacks", action="store_true", help="give each plane a row of its own")
