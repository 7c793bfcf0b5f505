import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline

from embryokit.datasets import make_focal_stacks
from embryokit.fusion import ECCFuser, LaplacianPyramidFuser
from embryokit.plotting import FusionDisplay
from embryokit.preprocessing import StackAligner


@pytest.fixture
def stack():
    return make_focal_stacks(1, size=96, random_state=0)[0][0]


def shown(ax):
    return ax.images[0].get_array()


def test_the_planes_the_result_and_the_map_are_shown(stack):
    stack[6] = 0
    fuser, figure = LaplacianPyramidFuser(), Figure()
    display = FusionDisplay.from_estimator(fuser, stack, figure=figure)
    fusion = fuser.fuse([stack])[0]
    assert display.figure_ is figure
    assert np.array_equal([shown(ax) for ax in display.plane_axes_], fusion.planes)
    assert np.array_equal(shown(display.ax_), fusion.image)
    assert np.array_equal(shown(display.map_ax_), fusion.plane_map)
    assert [ax.get_title() for ax in display.plane_axes_[5:]] == ["Plane 5", "6: not aligned"]


def test_a_pipeline_whose_fuser_has_no_map(stack):
    pipeline = make_pipeline(StackAligner(), ECCFuser(align=False))
    display = FusionDisplay.from_estimator(pipeline, stack, figure=Figure())
    assert display.map_ax_ is None
    assert np.array_equal(shown(display.ax_), pipeline.transform([stack])[0].image)


def test_many_deep_planes_share_one_grey_scale():
    planes = np.arange(11 * 64, dtype=np.uint16).reshape(11, 8, 8)
    display = FusionDisplay.from_predictions(planes, planes[5], figure=Figure())
    assert {ax.images[0].get_clim() for ax in [*display.plane_axes_, display.ax_]} == {(0, 703)}


def test_mistakes_are_explained(stack):
    with pytest.raises(TypeError, match="A fuser"):
        FusionDisplay.from_estimator(StackAligner(), stack)
    with pytest.raises(ValueError, match="image has shape"):
        FusionDisplay.from_predictions(stack, stack[0, :9])
