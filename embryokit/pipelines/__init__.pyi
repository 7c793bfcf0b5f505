from ._bovine import make_bovine_pipeline as make_bovine_pipeline
from ._gardner import make_gardner_pipeline as make_gardner_pipeline
from ._grader import make_grader as make_grader
from ._oocyte import make_oocyte_pipeline as make_oocyte_pipeline
from ._storage import load_model as load_model
from ._storage import save_model as save_model
