from ._blastocysts import make_blastocysts as make_blastocysts
from ._focal_stacks import make_focal_stacks as make_focal_stacks
from ._oocytes import make_oocyte_frames as make_oocyte_frames
from ._oocytes import make_oocytes as make_oocytes
from ._real import load_bovine as load_bovine
from ._real import load_human_blastocysts as load_human_blastocysts
from ._real import load_human_grades as load_human_grades
