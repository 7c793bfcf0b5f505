"""Giving the images that have a corrected mask their mask."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from .._typing import Images, PathLike
from ..base import like_input, source_of
from ..io import MaskedImage, Stack, find_masks
from ._naming import result_names
from ._table import image_columns, split_table


def with_masks(
    X: Images,
    masks: PathLike,
    names: Any = None,
    *,
    on_note: Callable[[str], object] | None = None,
) -> Any:
    """Return X with your regions for each image that has a mask, as ``--masks`` does.

    Only names are matched now. A mask is read with its image, and becomes its ``labels``, which
    segmenters keep. If it cannot be used, that sample is refused with the reason.

    Parameters
    ----------
    X : images or a table of samples, as for :func:`run_batch`
        A mask is named after its image's file, or as :func:`write_masks` names it. That of a stack
        may also be named after one of its planes.
    masks : folder or COCO file
        In the output of :func:`write_masks`, only the files that you changed or added count.
    names : list of str, or mapping to str, optional
        What the masks' codes mean. See :func:`~embryokit.io.read_mask`.
    on_note : callable, optional
        Receives sentences on how many masks were found, and on those that fit no image.

    Returns
    -------
    array, Series or DataFrame
        As X, with a :class:`~embryokit.io.MaskedImage` for each image that has a mask.

    Raises
    ------
    ValueError
        If there are masks, but none fits an image.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from embryokit.datasets import make_blastocysts
    >>> from embryokit.io import write_mask
    >>> from embryokit.segmentation import HoughWatershedSegmenter
    >>> X, _ = make_blastocysts(2, random_state=0)
    >>> with TemporaryDirectory() as folder:
    ...     write_mask(f"{folder}/image1.png", X[1].annotation)
    ...     found = HoughWatershedSegmenter().transform(with_masks(X, folder))
    >>> [specimen.labels.is_predicted for specimen in found]
    [True, False]
    """
    samples, others = split_table(X)
    # A second call replaces the masks of the first, for the images that have new ones.
    images = [sample.image if isinstance(sample, MaskedImage) else sample for sample in samples]
    aliases = list(map(_file_names, images, result_names(images, others)))
    known = list(dict.fromkeys(name for own in aliases for name in own))
    paired, spare = find_masks(known, masks, names)
    if spare and not paired:
        raise ValueError(
            f"None of the {len(spare)} masks in {masks}, such as {spare[0]}, is named after an "
            f"image{f', such as {known[0].name}' if known else ''}."
        )
    n_masked = n_untouched = 0
    for i, (image, own) in enumerate(zip(images, aliases, strict=True)):
        if files := tuple(file for name in own for file in paired.get(name, ())):
            masked = MaskedImage(image, source_of(image), files, names)
            # Taken for the user's, an unchecked mask would overrule the reasons to give no grade.
            if masked.is_untouched():
                n_untouched += 1
            else:
                samples[i], n_masked = masked, n_masked + 1
    if on_note:
        on_note(f"Using the masks in {masks} for {n_masked} of {len(samples)} images.")
        if n_untouched:
            on_note(f"{n_untouched} more are as segment wrote them, so the segmenter finds those.")
        if spare:
            on_note(f"{len(spare)} files there fit no image, such as {spare[0]}.")
    if isinstance(X, pd.DataFrame):
        table = X.copy()
        table[next(iter(image_columns(X) or X.columns))] = like_input(samples, None)
        return table
    return like_input(samples, X)


def _file_names(sample: Any, result: str) -> list[Path]:
    """Return the names, as of image files, that a sample's mask may be named after."""
    if isinstance(sample, str | Path):
        return [Path(sample)]
    if isinstance(sample, Stack):
        files = [file for file in sample.sources if isinstance(file, str)]
    else:
        files = [sample.source] if getattr(sample, "source", None) else []
    return [Path(f"{result}.png"), *(Path(file) for file in files if Path(file).stem != result)]
