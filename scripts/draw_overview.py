"""Draw the README's picture from simulated embryos: python -m scripts.draw_overview"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from embryokit import Specimen
from embryokit.batch import run_batch
from embryokit.datasets import make_blastocysts, make_focal_stacks
from embryokit.fusion import LaplacianPyramidFuser
from embryokit.pipelines import make_grader
from embryokit.plotting import draw_overlay, region_colours
from embryokit.preprocessing import EmbryoCropper
from embryokit.segmentation import HoughWatershedSegmenter

FILE = Path(__file__).parents[1] / "docs" / "overview.jpg"
CROPPER = EmbryoCropper(margin=0.12)


def main():
    figure = Figure(figsize=(12, 3.5))
    for i, title in enumerate(["Focal planes", "Fused image", "Regions", "Grades"]):
        figure.text(0.125 + i / 4, 0.92, title, ha="center", size=14, weight="bold")
    draw_stack(figure)
    draw_grades(figure)
    figure.savefig(FILE, dpi=130, pil_kwargs={"quality": 85, "optimize": True})


def draw_stack(figure):
    stacks, _ = make_focal_stacks(1, size=640, stage="blastocyst", random_state=0)
    found = HoughWatershedSegmenter().transform(LaplacianPyramidFuser().transform(stacks))[0]
    stack, fused = CROPPER.transform([Specimen(stacks[0], found.labels), found])
    low, high = np.percentile(fused.image, [0.2, 99.8])
    for i, plane in enumerate(stack.image[[0, 2, 4, 6]]):
        box = (0.012 + i % 2 * 0.115, 0.495 - i // 2 * 0.395, 0.111, 0.38)
        show(figure, box, plane, vmin=low, vmax=high)
    show(figure, (0.262, 0.1, 0.226, 0.775), fused.image, vmin=low, vmax=high)
    show(figure, (0.512, 0.1, 0.226, 0.775), draw_overlay(fused.image, fused.labels))
    handles = [
        Patch(color=np.divide(colour, 255), label=name.upper() if len(name) < 4 else name)
        for name, colour in region_colours(fused.labels).items()
    ]
    place = {"loc": "center", "bbox_to_anchor": (0.625, 0.05), "columnspacing": 1}
    figure.legend(handles=handles, ncols=4, frameon=False, handlelength=1, **place)
    figure.text(0.125, 0.05, "four of seven, simulated", ha="center", va="center")
    figure.text(0.375, 0.05, "aligned, all in focus", ha="center", va="center")


def draw_grades(figure):
    specimens, grades = make_blastocysts(120, random_state=0)
    model = make_grader().fit(specimens[:90], grades[:90])
    unseen = [specimens[90:][grades[90:] == grade][0] for grade in (1, 2, 3)]
    table = run_batch(model, unseen)
    for i, crop in enumerate(CROPPER.transform(unseen)):
        bottom = 0.625 - i * 0.2625
        show(figure, (0.762, bottom, 0.073, 0.25), crop.image)
        ax = figure.add_axes((0.885, bottom + 0.02, 0.105, 0.21), xlim=(0, 1.35), xticks=[])
        shares = table.loc[i, ["p_1", "p_2", "p_3"]].to_numpy(float)
        colours = np.where(shares == shares.max(), "#0072b2", "#b8c4cc")
        ax.bar_label(ax.barh(["good", "fair", "poor"], shares, color=colours), fmt=" {:.0%}")
        ax.invert_yaxis()
        ax.tick_params(length=0)
        ax.spines[["top", "right", "bottom"]].set_visible(False)
    figure.text(0.875, 0.05, "of three other simulated embryos", ha="center", va="center")


def show(figure, box, image, **limits):
    ax = figure.add_axes(box)
    ax.imshow(image, cmap="gray", **limits)
    ax.set_axis_off()


if __name__ == "__main__":
    main()
