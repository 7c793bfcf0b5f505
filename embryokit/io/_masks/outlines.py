"""Writing regions as outlines that annotation tools open."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..._drawing import colours_of
from ..._specimen import RegionMap
from ..._typing import PathLike
from .._files import as_paths
from .._writing import write_bytes
from .geojson import encode_geojson
from .imagej import encode_imagej
from .labelme import encode_labelme

#: The files of LabelMe, ImageJ and QuPath.
OUTLINE_SUFFIXES = (".json", ".zip", ".geojson")


def write_outlines(
    paths: PathLike | Iterable[PathLike],
    regions: RegionMap,
    image: PathLike | np.ndarray | None = None,
) -> None:
    """Write regions as polygons, from which :func:`read_mask` gets every pixel back.

    Parameters
    ----------
    paths : path, or list of paths
        Ending in ``.json`` for LabelMe, ``.zip`` for ImageJ's ROI Manager, or ``.geojson`` for
        QuPath.
    regions : RegionMap
    image : path or ndarray, optional
        The picture that LabelMe shows, and needed only for it: a path, which is absolute or
        relative to the file, or grey pixels to put in the file.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from embryokit import RegionMap
    >>> from embryokit.io import read_mask
    >>> regions = RegionMap([[0, 1, 1]], ["background", "icm"])
    >>> with TemporaryDirectory() as folder:
    ...     write_outlines(f"{folder}/x.json", regions, "x.png")
    ...     read_mask(f"{folder}/x.json").mask
    array([[0, 1, 1]], dtype=uint8)
    """
    from .tracing import trace_polygons  # with Numba, which reading masks does not need

    polygons, colours = trace_polygons(regions), colours_of(regions.names)
    colours["background"] = (0, 0, 0)

    def encode(path: Path) -> bytes:
        match path.suffix.lower():
            case ".geojson":
                return encode_geojson(polygons, colours)
            case ".zip":
                return encode_imagej(polygons, colours)
            case ".json" if image is not None:
                return encode_labelme(polygons, regions.mask.shape, image)
            case ".json":
                raise ValueError(f"{path} is for LabelMe, which needs the picture: pass image=.")
        raise ValueError(f"Outlines end in one of {', '.join(OUTLINE_SUFFIXES)}; got {path}.")

    for path, data in [(path, encode(path)) for path in as_paths(paths)]:
        write_bytes(path, data)
