"""Finding the picture within a plain border, such as the padding of an export."""

import numpy as np

# JPEG smears a border's edge through one block. The smeared lines differ from the border by less
# than this share of what the picture's first line does.
_JPEG_BLOCK, _MAX_SMEAR = 8, 0.1
# A picture fills more of one of its sides than this; a round object on a plain ground does not.
_MIN_SIDE_SHARE = 0.6
_OBJECT_MARGIN = 0.25  # of such an object's size: the plain ground that is kept around it


def picture_box(image: np.ndarray) -> tuple[slice, slice]:
    """Return the rows and columns of a grey image without its border of one grey, if it has one."""
    plain = [line[0] for line in _sides(image) if line[0] == line[-1] and not np.ptp(line)]
    if not plain or not (differs := image != plain[0]).any():
        return np.s_[0 : image.shape[0], 0 : image.shape[1]]
    rows, columns = _span(differs.any(axis=1)), _span(differs.any(axis=0))
    picture, grey = image[rows, columns], float(plain[0])
    rows = _inset(rows, _n_smeared(picture, grey), _n_smeared(picture[::-1], grey))
    columns = _inset(columns, _n_smeared(picture.T, grey), _n_smeared(picture.T[::-1], grey))
    inner = differs[rows, columns]
    if max(side.mean() for side in _sides(inner)) < _MIN_SIDE_SHARE:
        margin = round(_OBJECT_MARGIN * max(inner.shape))
        return _inset(rows, -margin, -margin), _inset(columns, -margin, -margin)
    return rows, columns


def _sides(image: np.ndarray) -> tuple[np.ndarray, ...]:
    return image[0], image[-1], image[:, 0], image[:, -1]


def _span(is_used: np.ndarray) -> slice:
    used = np.flatnonzero(is_used)
    return slice(int(used[0]), int(used[-1]) + 1)


def _inset(span: slice, before: int, after: int) -> slice:
    return slice(max(span.start + before, 0), span.stop - after)


def _n_smeared(lines: np.ndarray, grey: float) -> int:
    """Count the first lines that are nearly ``grey`` and end in a step."""
    if len(lines) <= 2 * _JPEG_BLOCK:
        return 0
    distances = np.abs(lines[:_JPEG_BLOCK] - grey).mean(axis=1)
    is_step = np.maximum.accumulate(distances)[:-1] < _MAX_SMEAR * distances[1:]
    return int(np.flatnonzero(is_step).max(initial=-1)) + 1
