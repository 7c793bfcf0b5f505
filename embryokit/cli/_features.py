"""``embryokit features``"""

from argparse import Namespace

from sklearn.pipeline import FeatureUnion

from ..features import GeometryFeatures
from ..pipelines import make_named_pipeline, steps_up_to, with_segmenter
from ._inputs import find_table
from ._tables import tabulate


def run(arguments: Namespace) -> None:
    samples, file, scale = find_table(arguments), arguments.segmenter, arguments.um_per_pixel
    pipeline = make_named_pipeline(arguments.pipeline, um_per_pixel=scale)
    pipeline = steps_up_to(with_segmenter(pipeline, file, samples["image"]), "features")
    if scale:
        # Of the regions that the pipeline's segmenter is known to have.
        has_icm = not file and arguments.pipeline != "oocyte"
        sizes = GeometryFeatures(["embryo", "zona", "icm"] if has_icm else "embryo", units="um")
        parts = [("own", pipeline["features"]), ("sizes", sizes)]
        pipeline.set_params(features=FeatureUnion(parts, verbose_feature_names_out=False))
    tabulate(pipeline, samples, arguments, file)
