"""Running a model over any number of images, and fusing whole exports."""

from ..io._sources import OK
from ._fuse import fuse_export
from ._run import iter_batch, run_batch
from ._table import grade_table

__all__ = ["OK", "fuse_export", "grade_table", "iter_batch", "run_batch"]
