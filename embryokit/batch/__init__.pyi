from ._fuse import fuse_export as fuse_export
from ._run import OK as OK
from ._run import iter_batch as iter_batch
from ._run import run_batch as run_batch
from ._table import grade_table as grade_table
