"""Running a model over any number of images, and fusing whole exports."""

from ..io._sources import OK
from ._fuse import fuse_export
from ._run import grade_table, iter_batch, run_batch

__all__ = ["OK", "fuse_export", "grade_table", "iter_batch", "run_batch"]
