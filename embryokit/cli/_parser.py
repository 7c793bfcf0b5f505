"""The commands and their options."""

import argparse
from pathlib import Path
from typing import NoReturn

from .._version import __version__

PIPELINES = ("default", "deep", "bovine", "gardner", "oocyte")
SEGMENTERS = {
    "blastocyst": "HoughWatershedSegmenter",
    "gabor": "GaborSegmenter",
    "oocyte": "OocyteSegmenter",
}
MODEL_FILE = "model.joblib"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Print the fault without a command's usage, whose ten lines would bury it."""
        is_top = self.prog == "embryokit" and "COMMAND" in message
        advice = f"\n{self.format_help()}" if is_top else f"See '{self.prog} --help'.\n"
        self.exit(2, f"{self.prog}: error: {message}\n{advice}")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="embryokit", description="IVF image analysis. For research, not clinical decisions."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(
        name: str, summary: str, out: str | None, takes_images: bool = True
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        if takes_images:
            inputs = "STACKS" if name == "fuse" else "IMAGES"
            command.add_argument(
                "images", nargs="+", type=Path, metavar=inputs, help="files or folders"
            )
        if out:
            kind = Path if out == "DIR" else _csv_file
            command.add_argument(
                "--out", required=True, type=kind, metavar=out, help="where to write"
            )
        if name != "train-segmenter":
            if takes_images:
                _add_stack_options(command, may_decline=name != "fuse")
            command.add_argument(
                "--jobs", type=int, default=-1, metavar="N", help="cores to use (default: all)"
            )
        command.add_argument("--quiet", action="store_true", help="show no progress bars")
        return command

    demo = add("demo", "train and validate on simulated blastocysts", "DIR", takes_images=False)

    check = add("check", "list what is wrong with a set of images and its sheet", None)
    _add_sheet_options(check, needs_groups=False)

    train = add("train", "train and validate a grader, and write its report", "DIR")
    _add_sheet_options(train, needs_groups=True)

    train.add_argument(
        "--best",
        metavar="GRADE",
        help="the best grade, if the scale does not make that evident, as with plain numbers",
    )

    compare = add("compare", "validate several graders on the same folds", "DIR")
    _add_sheet_options(compare, needs_groups=True)
    compare.add_argument(
        "--pipeline",
        nargs="+",
        action="extend",
        choices=PIPELINES,
        help="what to set beside the default grader (default: the papers' that fit the labels)",
    )
    compare.add_argument(
        "--segmenter",
        nargs="+",
        action="extend",
        default=[],
        type=_model_file,
        metavar="FILE",
        help="add the default grader with each of these fitted segmenters",
    )
    compare.add_argument(
        "--metric",
        metavar="NAME",
        help="such as balanced_accuracy or kappa (default: accuracy; of Gardner grades, by part)",
    )
    compare.add_argument("--overwrite", action="store_true", help="replace a comparison in DIR")

    grade = add("grade", "grade images with a trained model", "FILE.csv")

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
        "--overwrite", action="store_true", help="replace changed results, and those of other files"
    )

    segment = add("segment", "write a mask and an overlay for each image", "DIR")
    segment.add_argument(
        "--segmenter",
        default="blastocyst",
        type=_name_or_model_file,
        metavar="NAME_OR_FILE",
        help="blastocyst (the default), gabor, oocyte, or a file that you trust",
    )
    features = add("features", "measure each image", "FILE.csv")
    train_segmenter = add("train-segmenter", "train a segmentation network on masks", "DIR")
    _add_network_options(train_segmenter)

    summary = "serve a page and a JSON endpoint that grade images"
    serve = commands.add_parser("serve", help=summary, description=summary)
    for command in (grade, serve):
        command.add_argument(
            "--model",
            required=True,
            type=_name_or_model_file,
            metavar="NAME_OR_FILE",
            help="bovine-iets, or a model.joblib (or its folder) from a source you trust",
        )
    serve.add_argument("--host", default="127.0.0.1", help="(default: this computer only)")
    serve.add_argument("--port", type=int, default=8000, metavar="N", help="(default: 8000)")

    for command in (train, features):
        command.add_argument(
            "--pipeline",
            choices=PIPELINES,
            default="default",
            help="deep adds a pretrained network's features; the last three are papers' systems",
        )
        command.add_argument(
            "--segmenter",
            type=_model_file,
            metavar="FILE",
            help="a fitted segmenter from a source you trust, as train-segmenter writes it",
        )
    for command in (train, compare, train_segmenter):
        command.add_argument(
            "--seed", type=int, default=0, metavar="N", help="for splits and training (default: 0)"
        )
    for command in (demo, train, train_segmenter):
        command.add_argument("--overwrite", action="store_true", help="replace a model in DIR")
    for command in (grade, features):
        command.add_argument(
            "--overwrite",
            action="store_true",
            help="replace FILE even if it was changed or is no result",
        )
    segment.add_argument(
        "--overwrite", action="store_true", help="replace masks even if they have been changed"
    )
    for command in (train, compare, grade, fuse, segment, features):
        command.add_argument(
            "--scheduler",
            metavar="ADDRESS",
            help="of a Dask cluster, whose workers must see the files under the same paths",
        )
    return parser


def _csv_file(text: str) -> Path:
    path = Path(text)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".json", ".parquet", ".tsv"):
        raise argparse.ArgumentTypeError(f"tables are CSV, so name it {path.with_suffix('.csv')}")
    return path


def _model_file(text: str) -> Path:
    return Path(_model_in_folder(text))


def _name_or_model_file(text: str) -> str:
    """Keep a built-in name, even beside a folder of that name, whose model may not be trusted."""
    return text if text in (*SEGMENTERS, "bovine-iets", "unet-fuser") else _model_in_folder(text)


def _model_in_folder(text: str) -> str:
    """Return the model file of a command's --out folder, or else the text itself."""
    return str(file) if (file := Path(text, MODEL_FILE)).is_file() else text


def _add_sheet_options(command: argparse.ArgumentParser, needs_groups: bool) -> None:
    add = command.add_argument
    add("--labels", required=True, type=Path, metavar="SHEET", help="CSV or xlsx")
    add(
        "--target",
        required=True,
        nargs="+",
        metavar="COL",
        help="the column of grades, or the three of Gardner grades: expansion, ICM and TE",
    )
    add(
        "--id",
        metavar="COL",
        help="the column of file or embryo names (default: the one that matches)",
    )
    add("--raters", nargs="+", default=[], metavar="COL", help="each rater's own column of grades")
    grouping = command.add_mutually_exclusive_group(required=needs_groups)
    grouping.add_argument(
        "--group", metavar="COL", help="the column of patients, each of whom stays in one fold"
    )
    grouping.add_argument(
        "--no-groups", action="store_true", help="state that the images are independent"
    )


def _add_network_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--masks",
        type=Path,
        metavar="DIR",
        help="the masks of all the images, also the held-out ones (default: beside each image)",
    )
    add(
        "--regions",
        nargs="+",
        default=[],
        metavar="[CODE=]NAME",
        help="which region each value or colour of the masks is, if they do not say",
    )
    add(
        "--held-out",
        nargs="+",
        default=[],
        type=Path,
        metavar="IMAGES",
        help="other patients' images, on which the network is scored and not trained",
    )
    add(
        "--network",
        choices=("unet", "deeplab", "fcn", "segnet"),
        default="unet",
        help="(default: unet)",
    )
    add("--encoder", metavar="NAME", help="such as resnet18 (default: the network's own)")
    add("--weights", metavar="imagenet|random|FILE", help="what the encoder starts from")
    add("--size", type=int, metavar="N", help="the side at which the network sees images")
    add("--epochs", type=int, metavar="N", help="passes over the images (default: by their number)")


def _add_stack_options(command: argparse.ArgumentParser, may_decline: bool) -> None:
    add = command.add_argument_group("stacks and time-lapse exports").add_argument
    add(
        "--pattern",
        help="how files are named, if the layout is not recognised: '{embryo}_{plane}_{grade}.jpg'"
        "; {hours} and {run} are times",
    )
    add("--hour", type=float, metavar="H", help="use only each embryo's frame nearest to this hour")
    add(
        "--tolerance",
        type=float,
        metavar="HOURS",
        help="for --hour, decline an embryo whose nearest frame is further off (default: 2)",
    )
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
