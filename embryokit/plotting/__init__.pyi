from ._fusion import FusionDisplay as FusionDisplay
from ._intervals import ComparisonDisplay as ComparisonDisplay
from ._intervals import ImportanceDisplay as ImportanceDisplay
from ._overlay import draw_overlay as draw_overlay
from ._overlay import region_colours as region_colours
from ._reliability import ReliabilityDisplay as ReliabilityDisplay
from ._segmentation import PixelConfusionDisplay as PixelConfusionDisplay
from ._segmentation import SegmentationDisplay as SegmentationDisplay
